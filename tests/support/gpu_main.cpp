// Runs the cases on a real GPU, or skips each with the reason that there is none.
#include "tests/support/backend_test.hpp"

namespace hopvec::test {

Context tested_context(ContextOptions options) {
  options.device.kind = DeviceKind::Cuda;
  return Context(options);
}

std::optional<std::string> reason_to_skip() {
  static const DeviceChoice choice = choose_device("auto");
  if (choice.device.kind == DeviceKind::Cuda) return std::nullopt;
  return "no GPU: " + choice.reason;
}

}  // namespace hopvec::test

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
