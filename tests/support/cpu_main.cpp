// Runs the cases on the CPU back end. --vectors=avx2 or =scalar keeps it from wider vectors.
#include <hwy/targets.h>

#include <cstring>
#include <new>
#include <string_view>

#include "tests/support/backend_test.hpp"

namespace hopvec::test {

Context tested_context(ContextOptions options) {
  // Fresh memory is all NaN, so that a kernel which reads what it has not written shows.
  constexpr std::align_val_t kLine{64};
  if (!options.allocator.allocate && !options.allocator.release) {
    options.allocator = {[](std::size_t bytes) {
                           void* memory = operator new(bytes, kLine, std::nothrow);
                           return memory == nullptr ? nullptr : std::memset(memory, 0xFF, bytes);
                         },
                         [](void* memory, std::size_t) { operator delete(memory, kLine); }};
  }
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
