// The back end on machines that only the emulator can supply.
#include <cuda_runtime.h>

#include "hopvec/ops/dense.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/skipgram.hpp"

namespace hopvec::test {
namespace {

TEST(Machines, ThatCannotBeUsedSayWhy) {
  const auto open = [] { tested_context({.device = {DeviceKind::Cuda, 1}}); };
  simt::machine() = {.has_driver = false};
  EXPECT_TRUE(fails_with("driver is missing, or too old for CUDA 1", open));
  simt::machine() = {.devices = 0};
  EXPECT_TRUE(fails_with("sees no GPU", open));
  simt::machine() = {.devices = 1};
  EXPECT_TRUE(fails_with("there is no device cuda:1; the last is cuda:0", open));
  simt::machine() = {.compute_capability = 75};
  EXPECT_TRUE(fails_with("compute capability 7.5) is too old", open));
  simt::machine() = {.loads_kernels = false};
  EXPECT_TRUE(fails_with("driver cannot run this build", open));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST(Machines, WithLittleSharedMemoryTrainWideRowsInFp32) {
  simt::machine().shared_bytes_per_block = 99 << 10;
  for (const int width : {128, 129}) {
    const auto problem = skipgram::random_problem({.walks = 1, .width = width});
    const bool exact = near(run(tested_context(), problem).contexts,
                            run(reference_context(), problem).contexts, 2e-5);
    EXPECT_EQ(exact, width > 128);
  }
}

TEST(Machines, ThatAreFullLeaveTheContextUsable) {
  simt::machine().memory_bytes = 1 << 20;
  Context context = tested_context();
  const Matrix<> a(context, HostMatrix<>{1, 1, {3}}.view());
  Matrix<> out(context, 1, 1);
  const auto square = [&] { matmul(context, a.view(), a.view(), out.view()); };
  EXPECT_TRUE(fails_with("1048576 bytes are needed", [&] { Buffer<float>(context, 1 << 18); }));
  EXPECT_THROW(square(), OutOfMemory);

  simt::machine() = {};
  square();
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(to_host(context, out.view())(0, 0), 9);
}

TEST(Machines, WhoseCurrentDeviceCannotBeSelectedStillRunOnAnother) {
  // The context may have been made on another thread, whose current device was another.
  Context context = tested_context({.device = {DeviceKind::Cuda, 0}});
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  simt::machine().devices = 1;
  Buffer<std::uint64_t> counter(context, std::vector<std::uint64_t>{4});
  advance(context, counter.view());
  EXPECT_EQ(to_host(context, counter.view())[0], 5);
}

TEST(Machines, ReplayAStepAsOneGraph) {
  Context context = tested_context();
  Buffer<float> data(context, 4);
  const auto step = backend_of(context).replayable([&] { zero(context, data.view()); });
  const std::int64_t before = simt::counts().graphs_launched;
  for (int i = 0; i < 4; ++i) step();
  EXPECT_EQ(simt::counts().graphs_launched - before, 3);
}

}  // namespace
}  // namespace hopvec::test
