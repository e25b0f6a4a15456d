// Runs the cases on the CPU back end. --vectors=avx2 or =scalar keeps it from wider vectors.
#include <hwy/targets.h>

#include <string_view>

#include "tests/support/backend_test.hpp"

namespace hopvec::test {

// NOLINTNEXTLINE(performance-unnecessary-value-param): other back ends change the options.
Context tested_context(ContextOptions options) {
  return Context(options);
}

std::optional<std::string> reason_to_skip() {
  return std::nullopt;
}

}  // namespace hopvec::test

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  const std::string_view choice = argc > 1 ? argv[1] : "";
  if (choice == "--vectors=avx2") hwy::DisableTargets(HWY_AVX3);
  if (choice == "--vectors=scalar") hwy::DisableTargets(HWY_AVX3 | HWY_AVX2);
  return RUN_ALL_TESTS();
}
