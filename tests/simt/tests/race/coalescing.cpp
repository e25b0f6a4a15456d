#include "hopvec/buffer.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "tests/simt/sectors.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

constexpr int kRows = 100;
constexpr int kCols = 600;

/// Sectors touched, over the sectors that each entry's features and each row's result fill.
struct Overfetch {
  double gathers;
  double stores;
};

class Coalescing : public BackendTest, public ::testing::WithParamInterface<int> {
 protected:
  template <typename T>
  Overfetch of_aggregation(Reduce reduce, int most_entries = 10) {
    const std::int64_t width = GetParam();
    const Csr csr =
        random_csr({.rows = kRows, .cols = kCols, .most_entries = most_entries, .hub_rows = {700}});
    const AggregationPlan plan(tested, csr.view(), {.reduce = reduce});
    Matrix<T> x(tested, kCols, width);
    Matrix<> out(tested, kRows, width);
    zero(tested, x.view());

    const std::size_t out_bytes = kRows * width * sizeof(float);
    const simt::SectorCounter features(x.view().data, kCols * width * sizeof(T));
    const simt::SectorCounter results(out.view().data, out_bytes);
    aggregate(tested, plan, MatrixView<const T>(x.view()), out.view());
    tested.synchronize();

    const double gathered_bytes = csr.indices.size() * width * sizeof(T);
    return {32 * features.loads.sectors / gathered_bytes,
            32.0 * results.stores.sectors / out_bytes};
  }
};

TEST_P(Coalescing, OfAggregationIsWithinATenthOfPerfect) {
  constexpr int kDenseEnoughToSlice = 100;
  for (const auto& [gathers, stores] :
       {of_aggregation<float>(Reduce::Sum), of_aggregation<float>(Reduce::Max),
        of_aggregation<float>(Reduce::Sum, kDenseEnoughToSlice), of_aggregation<Bf16>(Reduce::Sum),
        of_aggregation<Bf16>(Reduce::Max),
        of_aggregation<Bf16>(Reduce::Sum, kDenseEnoughToSlice)}) {
    EXPECT_NEAR(gathers, 1, 0.1);
    EXPECT_NEAR(stores, 1, 0.1);
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, Coalescing, ::testing::Values(16, 32, 48, 64, 128, 256),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace hopvec::test
