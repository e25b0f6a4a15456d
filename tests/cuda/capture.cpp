// A capture fails if an operation waits, allocates or leaves the caller's stream.
#include <utility>

#include "host/sparse/gather_tuner.hpp"
#include "tests/cuda/stream_test.hpp"
#include "tests/support/every_operation.hpp"

namespace hopvec::test {
namespace {

class Capture : public StreamTest {
 protected:
  static EveryOperation operations_on(Context& context) {
    const Csr graph = EveryOperation::graph();
    return {context, {context, graph.view()}, {context, graph.view(), {0.5, 2}}};
  }

  kernels::cuda::Owned<cudaGraphExec_t> record(EveryOperation& operations) {
    EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_NO_THROW(operations.step());
    return end_capture();
  }

  kernels::cuda::Owned<cudaGraphExec_t> end_capture() {
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    const kernels::cuda::Owned<cudaGraph_t> recorded(graph);
    cudaGraphExec_t executable = nullptr;
    EXPECT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    return kernels::cuda::Owned<cudaGraphExec_t>(executable);
  }
};

TEST_F(Capture, EveryOperationReplaysFromTheCallersGraphEvenAfterWorkSpaceGrows) {
  Context context =
      tested_context({.device = tested.device(), .deterministic = true, .stream = stream});
  EveryOperation direct = operations_on(context);
  for (int i = 0; i < 3; ++i) direct.step();

  EveryOperation replayed = operations_on(context);
  replayed.step();
  const auto graph = record(replayed);
  ASSERT_EQ(cudaGraphLaunch(graph.get(), stream), cudaSuccess);
  EXPECT_NE(replayed.state(), direct.state());
  backend_of(context).scratch(1 << 24);
  ASSERT_EQ(cudaGraphLaunch(graph.get(), stream), cudaSuccess);
  EXPECT_EQ(replayed.state(), direct.state());
}

TEST_F(Capture, TheLockFreeModeIsCapturedToo) {
  EveryOperation operations = operations_on(tested);
  operations.step();
  const std::vector<float> before = operations.state();
  const auto graph = record(operations);
  EXPECT_EQ(operations.state(), before);
  ASSERT_EQ(cudaGraphLaunch(graph.get(), stream), cudaSuccess);
  EXPECT_NE(operations.state(), before);
}

// As under PyTorch, where a graph's indices may change between replays.
TEST_F(Capture, ANewContextRecordsATopologyAndALayerInTheCallersMemory) {
  constexpr std::int64_t kNodes = 3;
  Buffer<std::byte> pool(tested, 1 << 20);
  std::size_t used = 0;
  const Allocator allocator{[&](std::size_t bytes) -> void* {
                              return pool.data() + std::exchange(used, used + (bytes | 255) + 1);
                            },
                            [](void* /*memory*/, std::size_t /*bytes*/) {}};
  Buffer<NodeId> rows = upload<NodeId>({0, 0, 2});
  const Buffer<NodeId> cols = upload<NodeId>({1, 2, 0});
  const Matrix<> x(tested, HostMatrix<>{kNodes, 1, {1, 2, 4}}.view());
  Matrix<> sums(tested, kNodes, 1);
  Matrix<> gradient(tested, kNodes, 1);
  Matrix<> product(tested, 1, 1);
  const auto multiply = [&](Context& context) {
    matmul(context, sums.view(), gradient.view(), product.view(), {.transpose_a = true});
  };
  zero(tested, sums.view());
  zero(tested, gradient.view());
  multiply(tested);
  tested.synchronize();

  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  Context context =
      tested_context({.device = tested.device(), .stream = stream, .allocator = allocator});
  EXPECT_NO_THROW({
    backend_of(context).take_handles(backend_of(tested));
    const AggregationPlan plan(
        context,
        Topology::from_coo(context, kNodes, kNodes, std::as_const(rows).view(), cols.view(),
                           {.self_loops = SelfLoops::ExactlyOne, .trusted = true}),
        {}, {.trusted = true});
    aggregate(context, plan, x.view(), sums.view());
    aggregate_backward(context, plan, x.view(), gradient.view());
    multiply(context);
    backend_of(context).release_scratch();
  });
  const auto graph = end_capture();
  EXPECT_EQ(context.memory().bytes, 0U);
  const auto replayed = [&] {
    EXPECT_EQ(cudaGraphLaunch(graph.get(), stream), cudaSuccess);
    return to_host(tested, product.view()).values.front();
  };
  EXPECT_EQ(replayed(), 7 * 5 + 2 * 3 + 5 * 5);
  const NodeId others[] = {1, 1, 1};
  copy(tested, Span<const NodeId>{others, 3}, rows.view());
  EXPECT_EQ(replayed(), 1 * 3 + 7 * 2 + 4 * 6);
}

TEST_F(Capture, NothingIsTimedUntilItHasEnded) {
  const Csr csr = EveryOperation::graph();
  const AggregationPlan plan(tested, csr.view());
  Matrix<> x(tested, csr.cols, 64);
  Matrix<> out(tested, csr.rows, 64);
  zero(tested, x.view());
  aggregate(tested, plan, x.view(), out.view());
  const TuningScope scope(tested, kernels::Timing::Always);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_NO_THROW(aggregate(tested, plan, x.view(), out.view()));
  EXPECT_THROW(tune(tested, plan, 64), Error);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  const kernels::cuda::Owned<cudaGraph_t> recorded(graph);
  EXPECT_TRUE(backend_of(tested).timing().made.empty());
  aggregate(tested, plan, x.view(), out.view());
  EXPECT_EQ(backend_of(tested).timing().made.size(), 1);
}

}  // namespace
}  // namespace hopvec::test
