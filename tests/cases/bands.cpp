// Aggregation by bands of columns, which only a CPU does, and only past 12 MiB of features.
#include <algorithm>
#include <vector>

#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/layer.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

class Bands : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU has no bands";
  }
};

constexpr int kCols = 2 * kernels::kBandColumns + 5001;

/// Two bands, and a rest in which one row is a hub. Some rows are empty.
Csr banded_matrix(bool weighted) {
  return random_csr({.rows = 9001,
                     .cols = kCols,
                     .most_entries = 70,
                     .hub_rows = {200000},
                     .weighted = weighted});
}

const kernels::BandedRows* bands_of(const AggregationPlan& plan, Context* transposed = nullptr) {
  const ColumnBands* bands =
      (transposed == nullptr ? data_of(plan).forward : data_of(plan).transpose(*transposed)).bands;
  return bands == nullptr ? nullptr : &bands->view();
}

TEST_F(Bands, MatchTheReference) {
  struct Variant {
    Reduce reduce;
    bool weighted;
    int width;
    Layout layout;
    bool accumulate;
    bool bf16;
  };
  for (const Variant& variant : {Variant{Reduce::Sum, false, 32, Layout::Packed, false, false},
                                 {Reduce::Mean, false, 37, Layout::Unaligned, true, false},
                                 {Reduce::Mean, true, 61, Layout::Padded, false, true}}) {
    const Csr csr = banded_matrix(variant.weighted);
    const HostMatrix<> x = random_matrix(kCols, variant.width, 1);
    const auto run = [&](Context& context) {
      const AggregationPlan plan(context, csr.view(), {variant.reduce, false});
      const kernels::BandedRows* banded = bands_of(plan);
      EXPECT_TRUE(banded && banded->bands.size() == 2 && banded->rest.hub_count > 0 &&
                  banded->suit(variant.width, variant.bf16 ? 2 : 4));
      GuardedMatrix out(context, random_matrix(csr.rows, x.cols, 2), variant.layout);
      if (variant.bf16) {
        aggregate(context, plan, Bf16Matrix(context, x, variant.layout).view(), out.view(),
                  {variant.accumulate});
      } else {
        aggregate(context, plan, GuardedMatrix(context, x, variant.layout).view(), out.view(),
                  {variant.accumulate});
      }
      return out.read();
    };
    const HostMatrix<> actual = run(tested);
    EXPECT_TRUE(near(actual, run(reference), 1e-4)) << variant.width;
    Context three = tested_context({.threads = 3});
    EXPECT_EQ(run(three).values, actual.values);
  }
}

/// Long rows, of which the first are around a chunk, over columns that are each read about three
/// times.
Csr long_rows(int rows, int cols) {
  Csr csr{rows, cols};
  for (int row = 0; row < rows; ++row) {
    const int length = row < 3 ? kCpuChunkLength - 1 + row : 3 * cols / rows;
    csr.offsets.push_back(csr.offsets.back() + length);
  }
  for (int entry = 0; entry < csr.offsets.back(); ++entry) csr.indices.push_back(entry % cols);
  return csr;
}

TEST_F(Bands, MatchTheReferenceAroundEachSize) {
  constexpr int kBand = kernels::kBandColumns;
  constexpr int kSlice = kernels::kSliceWidth;
  const std::vector<float> values = random_matrix(kCols, 2 * kSlice, 1).values;
  const auto expect_parity = [&](int rows, int cols, int width) {
    SCOPED_TRACE(::testing::Message() << rows << " x " << cols << " at width " << width);
    const AggregationPlan plan(tested, long_rows(rows, cols).view(), {Reduce::Mean, false});
    ASSERT_NE(bands_of(plan), nullptr);
    EXPECT_EQ(bands_of(plan)->suit(width, sizeof(float)), width >= kSlice);
    const auto run = [&](Context& context) {
      GuardedMatrix out(context, random_matrix(rows, width, 2));
      aggregate(context, plan, MatrixView<const float>{values.data(), cols, width, width},
                out.view());
      return out.read();
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-5));
  };
  for (const int width : around({kSlice, kSlice + kSlice / 2})) expect_parity(100, kCols, width);
  // Rows are dealt, and then taken by threads, 512 at a time.
  for (const int step : {-1, 0, 1}) expect_parity(512 + step, kBand + step, 2 * kSlice + 1);
}

TEST_F(Bands, AreMadeOnlyBetweenTheLeastAndMostColumns) {
  constexpr int kLeast = 8193;
  constexpr int kMost = 16 * kernels::kBandColumns;
  for (const int cols : around({kLeast, kMost})) {
    Csr csr = long_rows(100, std::min<int>(cols, 40 * kLeast));
    csr.cols = cols;
    EXPECT_EQ(bands_of({tested, csr.view(), {.backward = false}}) != nullptr,
              cols >= kLeast && cols <= kMost)
        << cols;
  }
}

TEST_F(Bands, ServeBothPassesOfALargeResult) {
  constexpr int kNodes = 30000;
  constexpr int kWidth = 144;
  const Csr csr = random_csr({.rows = kNodes, .cols = kNodes, .most_entries = 54});
  const HostMatrix<> x = random_matrix(kNodes, kWidth, 1);
  for (const Reduce reduce : {Reduce::Mean, Reduce::Gcn}) {
    const auto run = [&](Context& context) {
      const AggregationPlan plan(context, csr.view(), {reduce});
      for (const auto* banded : {bands_of(plan), bands_of(plan, &context)}) {
        EXPECT_TRUE(banded && banded->suit(kWidth, sizeof(float)));
      }
      Matrix<> out(context, x.view());
      Matrix<> gradient(context, x.view());
      aggregate(context, plan, x.view(), out.view());
      aggregate_backward(context, plan, out.view(), gradient.view());
      return to_host(context, gradient.view());
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-4));
  }
}

TEST_F(Bands, ReplaceFusionOnlyForLongRows) {
  const auto strategy = [&](int most_entries) {
    const Csr csr = random_csr({.rows = 30000, .cols = 30000, .most_entries = most_entries});
    return Layer(tested, {tested, csr.view(), {.backward = false}},
                 {.neighbor_width = 128, .out_width = 256, .backward = false})
        .strategy();
  };
  EXPECT_EQ(strategy(12), LayerStrategy::Fused);
  EXPECT_EQ(strategy(60), LayerStrategy::AggregateFirst);
}

TEST_F(Bands, SuitShortRowsOnlyAtLargerSizes) {
  const AggregationPlan plan(tested,
                             random_csr({.rows = 32768, .cols = 32768, .most_entries = 12}).view());
  const kernels::BandedRows* banded = bands_of(plan);
  ASSERT_NE(banded, nullptr);
  EXPECT_FALSE(banded->suit(448, sizeof(float)));
  EXPECT_TRUE(banded->suit(512, sizeof(float)));
  EXPECT_FALSE(banded->suit(1024, sizeof(Bf16)));
  EXPECT_TRUE(banded->suit(2048, sizeof(Bf16)));
  kernels::BandedRows taller = *banded;
  taller.rest.csr.cols *= 4;
  EXPECT_FALSE(taller.suit(64, sizeof(float)));
  EXPECT_TRUE(taller.suit(112, sizeof(float)));
}

TEST_F(Bands, TakeEachCallsValuesInBothPasses) {
  constexpr int kNodes = 30000;
  constexpr int kWidth = 112;
  Csr csr = random_csr({.rows = kNodes, .cols = kNodes, .most_entries = 54, .weighted = true});
  for (float& weight : csr.weights) weight = std::abs(weight);
  CsrView bare = csr.view();
  bare.weights = nullptr;
  const HostMatrix<> x = random_matrix(kNodes, kWidth, 1);
  const auto run = [&](const AggregationPlan& plan, Span<const float> values) {
    for (const auto* banded : {bands_of(plan), bands_of(plan, &tested)}) {
      EXPECT_TRUE(banded && banded->suit(kWidth, sizeof(float)));
    }
    HostMatrix<> out = x;
    HostMatrix<> gradient = x;
    aggregate(tested, plan, x.view(), out.view(), {.values = values});
    aggregate_backward(tested, plan, out.view(), gradient.view(), {.values = values});
    return gradient.values;
  };
  for (const Reduce reduce : {Reduce::Mean, Reduce::Gcn}) {
    EXPECT_TRUE(run({tested, bare, {reduce}}, {csr.weights.data(), bare.entries}) ==
                run({tested, csr.view(), {reduce}}, {}));
  }
}

TEST_F(Bands, AreNotMadeWhereTheyWouldNotPay) {
  Csr local = random_csr({.rows = 30000, .cols = 30000, .most_entries = 12});
  EXPECT_NE(bands_of({tested, local.view()}), nullptr);
  EXPECT_EQ(bands_of({tested, local.view(), {Reduce::Max}}), nullptr);
  EXPECT_EQ(bands_of(plan_of(tested, as_given(local.view(), "rows"), {}, false)), nullptr);
  for (NodeId row = 0; row < local.rows; ++row) {
    for (std::int64_t e = local.offsets[row]; e < local.offsets[row + 1]; ++e) {
      local.indices[e] = (row + local.indices[e] % 100) % 30000;
    }
  }
  EXPECT_EQ(bands_of({tested, local.view()}), nullptr);
  EXPECT_EQ(
      bands_of({tested, random_csr({.rows = 30000, .cols = 30000, .most_entries = 4}).view()}),
      nullptr);
}

}  // namespace
}  // namespace hopvec::test
