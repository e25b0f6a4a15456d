// Runs the cases on the CUDA back end, emulated. HOPVEC_EMULATION_SEED picks the order of threads.
#include <cstdlib>

#include "kernels/cuda/plugin.hpp"
#include "tests/simt/scheduler.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"

namespace hopvec::test {

// Device 0 stays current, so every case also checks that each operation selects its own device.
Context tested_context(ContextOptions options) {
  if (options.device.kind != DeviceKind::Cuda) options.device = {DeviceKind::Cuda, 1};
  if (options.stream == nullptr) simt::machine().allows_legacy_stream = true;
  return ContextAccess::wrap(std::shared_ptr<kernels::Backend>(hopvec_make_cuda_backend(options)));
}

std::optional<std::string> reason_to_skip() {
  return std::nullopt;
}

namespace {

class FreshMachine : public ::testing::EmptyTestEventListener {
  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    const char* seed = std::getenv("HOPVEC_EMULATION_SEED");
    simt::seed_order(seed == nullptr ? 1 : std::stoul(seed));
    simt::machine() = {};
    simt::counts() = {};
  }
};

}  // namespace
}  // namespace hopvec::test

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  ::testing::UnitTest::GetInstance()->listeners().Append(new hopvec::test::FreshMachine);
  return RUN_ALL_TESTS();
}
