// A capture fails if an operation waits, allocates or leaves the caller's stream.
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
