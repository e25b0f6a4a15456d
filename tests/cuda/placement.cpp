// Operations run where their context is, whatever the caller has made current.
#include "hopvec/ops/aggregate.hpp"
#include "tests/cuda/probes.hpp"
#include "tests/cuda/stream_test.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using Placement = StreamTest;

const Csr kTwoRows = csr_of(3, {{0, 1, 2}, {1}});

int current_device() {
  int device = -1;
  EXPECT_EQ(cudaGetDevice(&device), cudaSuccess);
  return device;
}

TEST_F(Placement, AnOperationFollowsTheCallersWorkOnItsStream) {
  const AggregationPlan plan(tested, kTwoRows.view());
  Buffer<float> x = upload({0, 0, 0});
  Buffer<float> out(tested, 2);
  const auto sum = [&] {
    aggregate(tested, plan, as_matrix(x.view(), 3, 1), as_matrix(out.view(), 2, 1));
  };
  sum();  // Loading a kernel for the first time may wait for the whole device.
  fill_late(x.data(), 3, 5, 1 << 20, stream);
  sum();
  EXPECT_EQ(to_host(tested, out.view()), (std::vector<float>{15, 5}));
}

TEST_F(Placement, ASecondDeviceWorksWithoutBecomingCurrent) {
  int devices = 0;
  ASSERT_EQ(cudaGetDeviceCount(&devices), cudaSuccess);
  if (devices < 2) GTEST_SKIP() << "there is only one GPU";
  {
    Context second = tested_context({.device = {DeviceKind::Cuda, 1}});
    const AggregationPlan plan(second, kTwoRows.view());
    const Matrix<> x(second, HostMatrix<>{3, 1, {1, 2, 4}}.view());
    Matrix<> out(second, 2, 1);
    aggregate(second, plan, x.view(), out.view());
    EXPECT_EQ(current_device(), 0);
    EXPECT_EQ(to_host(second, out.view()).values, (std::vector<float>{7, 2}));
  }
  EXPECT_EQ(current_device(), 0);
}

}  // namespace
}  // namespace hopvec::test
