#pragma once

#include <algorithm>
#include <vector>

#include "tests/cuda/stream_test.hpp"
#include "tests/simt/tests/planted.hpp"

namespace hopvec::test {

class PlantedTest : public StreamTest {
 protected:
  Buffer<float> zeros(int count = planted::kFloats) { return upload(std::vector<float>(count)); }

  /// Whether poison reaches the result.
  bool is_poisoned(planted::Kernel* kernel, bool planted) {
    Buffer<float> data = zeros();
    planted::launch(kernel, data.data(), planted, stream);
    return std::ranges::max(to_host(tested, data.view())) > 1e18F;
  }

  /// The kernel must pass as it is, and abort with the message once its bug is planted.
  void expect_caught(planted::Kernel* kernel, const char* message) {
    EXPECT_FALSE(is_poisoned(kernel, false));
    EXPECT_DEATH(is_poisoned(kernel, true), message);
  }
};

}  // namespace hopvec::test
