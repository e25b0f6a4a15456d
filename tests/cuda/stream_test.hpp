#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "hopvec/buffer.hpp"
#include "kernels/cuda/runtime.hpp"
#include "tests/support/backend_test.hpp"

namespace hopvec::test {

/// For tests that queue work of their own: the context is on device 0, which is current, and on a
/// non-blocking stream that the test owns.
class StreamTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = reason_to_skip()) GTEST_SKIP() << *reason;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    owner.reset(stream);
    tested = tested_context({.device = {DeviceKind::Cuda, 0}, .stream = stream});
  }

  template <typename T = float>
  Buffer<T> upload(const std::vector<T>& values) {
    return {tested, values};
  }

  cudaStream_t stream = nullptr;
  kernels::cuda::Owned<cudaStream_t> owner;
  Context tested = reference_context();
};

}  // namespace hopvec::test
