#include "host/check/check.hpp"

#include "tests/support/backend_test.hpp"

namespace hopvec::test {
namespace {

using Check = BackendTest;

void expect_passed(const std::vector<check::Result>& results) {
  EXPECT_FALSE(results.empty());
  for (const check::Result& result : results) {
    EXPECT_TRUE(result.passed()) << result.family << ", " << result.name << ": " << result.error
                                 << " " << result.exception;
  }
}

TEST_F(Check, FindsNoFaultInTheKernels) {
  const auto cpu = [](const ContextOptions& options) { return Context(options); };
  const bool on_cpu = tested.device().kind == DeviceKind::Cpu;
  expect_passed(check::compare_kernels(tested_context, on_cpu ? reference_context : +cpu));
}

TEST_F(Check, TrainsToItsQuality) {
  expect_passed(check::train_on_communities(
      tested_context,
      {.nodes = 64, .dimensions = 16, .walk_length = 24, .walks_per_node = 3, .epochs = 20}));
}

TEST_F(Check, MeasuresEveryRate) {
  const check::Rates rates =
      check::measure_rates(tested_context, {.nodes = 32, .trained_walks = 1, .seconds = 0});
  expect_passed({rates.result});
  EXPECT_EQ(rates.measured.size(), 5);
  for (const check::Rate& rate : rates.measured) EXPECT_GT(rate.per_second, 0) << rate.name;
}

}  // namespace
}  // namespace hopvec::test
