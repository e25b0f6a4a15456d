// A caller who changes streams, and whose pool is ordered by them.
#include "hopvec/ops/dense.hpp"
#include "tests/cuda/stream_test.hpp"

namespace hopvec::test {
namespace {

using Streams = StreamTest;

TEST_F(Streams, WorkOnANewOneFollowsTheOldAndThePoolHearsOfBoth) {
  cudaStream_t other = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking), cudaSuccess);
  const kernels::cuda::Owned<cudaStream_t> other_owner(other);
  std::vector<void*> heard;
  const Allocator pool{
      .allocate_async =
          [&](std::size_t bytes, void* on) {
            void* memory = nullptr;
            EXPECT_EQ(cudaMallocAsync(&memory, bytes, static_cast<cudaStream_t>(on)), cudaSuccess);
            heard.push_back(on);
            return memory;
          },
      .release_async =
          [&](void* memory, std::size_t /*bytes*/, void* on) {
            EXPECT_EQ(cudaFreeAsync(memory, static_cast<cudaStream_t>(on)), cudaSuccess);
            heard.push_back(on);
          }};
  Context context =
      tested_context({.device = {DeviceKind::Cuda, 0}, .stream = stream, .allocator = pool});
  {
    Buffer<std::uint64_t> counter(context, 1);
    zero(context, counter.view());
    for (int step = 0; step < 100; ++step) advance(context, counter.view());
    context.set_stream(other);
    EXPECT_EQ(context.stream(), other);
    advance(context, counter.view());
    EXPECT_EQ(to_host(context, counter.view()).front(), 101);
  }
  context.synchronize();
  EXPECT_EQ(heard, (std::vector<void*>{stream, other}));
}

}  // namespace
}  // namespace hopvec::test
