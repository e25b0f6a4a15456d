#include "hopvec/ops/aggregate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using Aggregate = BackendTest;
using Values = std::vector<float>;

constexpr Reduce kReduces[] = {Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Gcn};
constexpr int kHubLength = 1100;  // More than one chunk on every back end.

struct Variant {
  Reduce reduce = Reduce::Sum;
  Layout layout = Layout::Packed;
  bool accumulate = false;
  bool bf16 = false;
};

struct Passes {
  HostMatrix<> out;
  std::vector<std::int32_t> argmax;
  HostMatrix<> x_gradient;
};

Passes both_passes(Context& context, const Csr& csr, const HostMatrix<>& x,
                   const HostMatrix<>& out_gradient, const Variant& variant) {
  const AggregationPlan plan(context, csr.view(), {variant.reduce});
  GuardedMatrix out(context, random_matrix(csr.rows, x.cols, 7), variant.layout);
  GuardedMatrix x_gradient(context, random_matrix(csr.cols, x.cols, 8), variant.layout);
  Matrix<std::int32_t> argmax(context, variant.reduce == Reduce::Max ? csr.rows : 0, x.cols);
  const AggregateOptions options{variant.accumulate, argmax.view()};
  if (variant.bf16) {
    aggregate(context, plan, Bf16Matrix(context, x, variant.layout).view(), out.view(), options);
  } else {
    aggregate(context, plan, GuardedMatrix(context, x, variant.layout).view(), out.view(), options);
  }
  aggregate_backward(context, plan, GuardedMatrix(context, out_gradient, variant.layout).view(),
                     x_gradient.view(), options);
  return {out.read(), to_host(context, argmax.view()).values, x_gradient.read()};
}

// On one column, with a gradient of 1 for each row.
Passes on_column(Context& context, const Csr& csr, const Values& x, const Variant& variant) {
  return both_passes(context, csr, {csr.cols, 1, x}, {csr.rows, 1, Values(csr.rows, 1)}, variant);
}

void expect_parity(Context& reference, Context& tested, const Csr& csr, std::int64_t width,
                   const Variant& variant) {
  SCOPED_TRACE(::testing::Message()
               << "width " << width << ", reduce " << static_cast<int>(variant.reduce)
               << ", layout " << static_cast<int>(variant.layout) << ", accumulate "
               << variant.accumulate << ", bf16 " << variant.bf16);
  const HostMatrix<> x = random_matrix(csr.cols, width, 1);
  const HostMatrix<> gradient = random_matrix(csr.rows, width, 2);
  const Passes expected = both_passes(reference, csr, x, gradient, variant);
  const Passes actual = both_passes(tested, csr, x, gradient, variant);
  EXPECT_TRUE(near(actual.out, expected.out, 1e-4));
  EXPECT_EQ(actual.argmax, expected.argmax);
  EXPECT_TRUE(near(actual.x_gradient, expected.x_gradient, 1e-4));
}

// It has a hub in both directions.
Csr graph_with_hubs() {
  Csr csr = random_csr({.rows = 24, .cols = 24, .hub_rows = {kHubLength, 70}, .weighted = true});
  for (std::size_t e = 0; e < csr.indices.size(); ++e) {
    if (e % 8 != 0) csr.indices[e] = 5;
  }
  return csr;
}

TEST_F(Aggregate, GivesKnownValues) {
  Csr csr = csr_of(3, {{2, 0}, {1}});
  csr.weights = {2, -1, 0.5};
  const Values x = {1, 4, -3};
  const Passes sum = on_column(tested, csr, x, {Reduce::Sum});
  EXPECT_EQ(sum.out.values, (Values{-7, 2}));
  EXPECT_EQ(sum.x_gradient.values, (Values{-1, 0.5, 2}));
  const Passes mean = on_column(tested, csr, x, {Reduce::Mean});
  EXPECT_EQ(mean.out.values, (Values{-3.5, 2}));
  EXPECT_EQ(mean.x_gradient.values, (Values{-0.5, 0.5, 1}));
  const Passes max = on_column(tested, csr, x, {Reduce::Max});
  EXPECT_EQ(max.out.values, (Values{-1, 2}));
  EXPECT_EQ(max.argmax, (std::vector{1, 0}));
  EXPECT_EQ(max.x_gradient.values, (Values{-1, 0.5, 0}));
}

TEST_F(Aggregate, GcnCountsASelfLoopOnce) {
  const Passes result = on_column(tested, csr_of(2, {{0, 1}, {0}}), {2, 4}, {Reduce::Gcn});
  EXPECT_TRUE(near(result.out.values, Values{3, 3}, 1e-6));
}

TEST_F(Aggregate, GcnNormalisesByWeightAndSurvivesARowThatWeighsNothing) {
  Csr csr = csr_of(3, {{1, 2}, {}, {2}});
  csr.weights = {2, 1, 0};  // With their loops, the rows weigh 4, 1 and 0.
  const Passes result = on_column(tested, csr, {8, 3, 5}, {Reduce::Gcn});
  EXPECT_TRUE(near(result.out.values, Values{5, 3, 0}, 1e-6));
}

TEST_F(Aggregate, AnEmptyNeighbourhoodGivesZero) {
  for (const Reduce reduce : {Reduce::Sum, Reduce::Mean, Reduce::Max}) {
    const Passes result = on_column(tested, csr_of(3, {{}, {}, {}}), {1, 2, 3}, {reduce});
    EXPECT_EQ(result.out.values, Values(3, 0));
    EXPECT_EQ(result.x_gradient.values, Values(3, 0));
  }
}

TEST_F(Aggregate, AcceptsEmptyShapes) {
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
    EXPECT_EQ(on_column(tested, csr_of(2, {}), {1, 2}, {reduce}).x_gradient.values, Values(2, 0));
    EXPECT_EQ(on_column(tested, csr_of(0, {{}, {}}), {}, {reduce}).out.values, Values(2, 0));
    expect_parity(reference, tested, csr_of(2, {{1}}), 0, {reduce});
  }
}

TEST_F(Aggregate, TheFirstOfTiedMaximaTakesTheGradient) {
  const Passes result = on_column(tested, csr_of(3, {{0, 1, 2}}), {-3, -3, -5}, {Reduce::Max});
  EXPECT_EQ(result.out.values, Values{-3});
  EXPECT_EQ(result.x_gradient.values, (Values{1, 0, 0}));

  std::vector<NodeId> hub(9 * kHubLength, 2);
  hub[kHubLength] = 1;
  std::fill(hub.begin() + 2 * kHubLength, hub.end(), 0);
  const Passes across_chunks = on_column(tested, csr_of(3, {hub}), {-3, -3, -5}, {Reduce::Max});
  EXPECT_EQ(across_chunks.argmax, std::vector{kHubLength});
  EXPECT_EQ(across_chunks.x_gradient.values, (Values{0, 1, 0}));
}

TEST_F(Aggregate, AMaximumShowsNanAndInfinity) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<NodeId> hub(2 * kHubLength, 0);
  hub[kHubLength] = 1;
  const Passes result = on_column(tested, csr_of(3, {{0, 1, 0, 1}, {2, 2}, hub}),
                                  {1, std::nanf(""), -kInfinity}, {Reduce::Max});
  EXPECT_TRUE(std::isnan(result.out.values[0]));
  EXPECT_EQ(result.out.values[1], -kInfinity);
  EXPECT_TRUE(std::isnan(result.out.values[2]));
  EXPECT_EQ(result.argmax, (std::vector{1, 0, kHubLength}));
}

TEST_F(Aggregate, SumsBf16InFp32) {
  const Csr csr = csr_of(1, {std::vector<NodeId>(5000, 0)});
  EXPECT_EQ(on_column(tested, csr, {1}, {.bf16 = true}).out.values, Values{5000});
}

TEST_F(Aggregate, GivesTheSameBitsOnEveryRunAndAtAnyThreadCount) {
  std::vector<NodeId> hub(2 * kHubLength);
  for (std::size_t i = 0; i < hub.size(); ++i) hub[i] = static_cast<NodeId>(i % 3);
  const Csr csr = csr_of(3, {hub, {0, 1, 2}, hub});
  HostMatrix<> x{3, 128};
  for (const float value : {1e8F, 1.0F, -1e8F}) x.values.insert(x.values.end(), x.cols, value);
  const HostMatrix<> gradient = random_matrix(3, x.cols, 1);
  const Passes first = both_passes(tested, csr, x, gradient, {});
  for (const int threads : {1, 3}) {
    Context context = tested_context({.threads = threads});
    const Passes again = both_passes(context, csr, x, gradient, {});
    EXPECT_EQ(again.out.values, first.out.values);
    EXPECT_EQ(again.x_gradient.values, first.x_gradient.values);
  }
}

TEST_F(Aggregate, MatchesTheReferenceAtEveryWidth) {
  const Csr csr = rows_of_lengths({0, 1, 5, chunk_length(tested) + 1}, 3);
  for (const int width : widths_up_to(512)) {
    expect_parity(reference, tested, csr, width, {.accumulate = width % 3 == 0});
    expect_parity(reference, tested, csr, width, {.reduce = Reduce::Max, .bf16 = true});
    if (width % 32 == 0)
      expect_parity(reference, tested, csr, width, {.layout = Layout::Unaligned});
  }
}

TEST_F(Aggregate, MatchesTheReferenceAroundEachLengthOfRow) {
  const Csr rows = rows_of_lengths(lengths_up_to(4 * chunk_length(tested)), 40);
  for (const Csr& csr : {rows, transpose(rows.view())}) {
    for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
      expect_parity(reference, tested, csr, 3, {reduce});
      expect_parity(reference, tested, csr, 8, {reduce});
    }
  }
}

TEST_F(Aggregate, MatchesTheReferenceAroundEachNumberOfRows) {
  for (const int rows : around_powers_of_two(2, 2048)) {
    const Csr csr = random_csr({.rows = rows, .cols = 5, .most_entries = 2});
    expect_parity(reference, tested, csr, rows < 64 ? 128 : 4, {});
  }
  const int hub = chunk_length(tested) + 1;
  for (const int hubs : around({2, 4, 8})) {
    expect_parity(reference, tested, rows_of_lengths(std::vector(hubs, hub), 5), 128, {});
  }
}

TEST_F(Aggregate, MatchesTheReferenceOnHubs) {
  const Csr csr = graph_with_hubs();
  for (const Reduce reduce : kReduces) {
    expect_parity(reference, tested, csr, 16, {reduce, Layout::Padded, false, true});
    expect_parity(reference, tested, csr, 19, {reduce, Layout::Unaligned, true});
  }
}

TEST_F(Aggregate, MatchesTheReferenceOnRandomProblems) {
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    const Variant variant{kReduces[below(4)], static_cast<Layout>(below(3)), below(2) == 0,
                          below(2) == 0};
    const int rows = 1 + below(30);
    const Csr csr = random_csr({.rows = rows,
                                .cols = variant.reduce == Reduce::Gcn ? rows : 1 + below(30),
                                .most_entries = below(12),
                                .hub_rows = {below(140)},
                                .weighted = below(2) == 0,
                                .seed = seed});
    expect_parity(reference, tested, csr, below(2) == 0 ? 1 + below(40) : 8 << below(4), variant);
  }
}

TEST_F(Aggregate, MatchesTheReferenceOnADenseGraph) {
  // Dense and large enough for a GPU with a small L2 to sweep slices of the columns.
  const Csr csr = random_csr({.rows = 100, .cols = 1100, .most_entries = 200});
  expect_parity(reference, tested, csr, 24, {Reduce::Mean});
  expect_parity(reference, tested, csr, 19, {Reduce::Sum, Layout::Unaligned, true});
}

TEST_F(Aggregate, MergesTheThousandsOfChunksOfAStar) {
  constexpr int kLeaves = 270000;
  std::vector<NodeId> centre(kLeaves, 0);
  centre[kLeaves - 100] = 1;
  const AggregationPlan plan(tested, csr_of(2, {centre, std::vector<NodeId>(5000, 1)}).view(),
                             {.backward = false});
  GuardedMatrix out(tested, {2, 1, {0, 0}});
  aggregate(tested, plan, GuardedMatrix(tested, {2, 1, {1, 3}}).view(), out.view());
  EXPECT_EQ(out.read().values, (Values{kLeaves + 2, 15000}));
}

TEST_F(Aggregate, BackwardMatchesFiniteDifferences) {
  const Csr csr = random_csr({.rows = 6, .cols = 6, .most_entries = 4, .weighted = true});
  const HostMatrix<> x = random_matrix(6, 3, 1);
  const HostMatrix<> gradient = random_matrix(6, 3, 2);
  for (const Reduce reduce : kReduces) {
    const auto loss = [&](const HostMatrix<>& at) {
      return inner_product(both_passes(reference, csr, at, gradient, {reduce}).out, gradient);
    };
    EXPECT_TRUE(near(both_passes(tested, csr, x, gradient, {reduce}).x_gradient,
                     numeric_gradient(loss, x, 1e-3F), 1e-3));
  }
}

TEST_F(Aggregate, ReweightingEqualsAPlanWithThoseWeights) {
  Csr csr = graph_with_hubs();
  const HostMatrix<> x = random_matrix(csr.cols, 8, 1);
  const AggregationPlan plan(tested, csr.view(), {Reduce::Mean});
  csr.weights = random_matrix(1, std::ssize(csr.indices), 2).values;
  GuardedMatrix out(tested, x);
  aggregate(tested, plan, GuardedMatrix(tested, x).view(), out.view(),
            {.values = Buffer<float>(tested, csr.weights).view()});
  EXPECT_EQ(out.read().values, both_passes(tested, csr, x, x, {Reduce::Mean}).out.values);
}

TEST_F(Aggregate, PlansFromAMatrixOnTheDevice) {
  const Csr csr = csr_of(3, {{2, 0}, {1}});
  const Buffer<std::int64_t> offsets(tested, csr.offsets);
  const Buffer<NodeId> indices(tested, csr.indices);
  const AggregationPlan plan(tested,
                             {2, 3, 3, offsets.data(), indices.data(), nullptr, tested.device()});
  GuardedMatrix out(tested, {2, 1, {0, 0}});
  aggregate(tested, plan, GuardedMatrix(tested, {3, 1, {1, 4, -3}}).view(), out.view());
  EXPECT_EQ(out.read().values, (Values{-2, 4}));
}

TEST_F(Aggregate, ReadsEntriesPastTwoToThe31) {
  // A real matrix of that size needs 8 GiB. This one's entries are merely numbered from there.
  constexpr std::int64_t kSkipped = (std::int64_t{1} << 32) + 5;
  const Csr csr = graph_with_hubs();
  const AggregationPlan plan(tested, csr.view());
  kernels::PlannedRows rows = data_of(plan).forward.rows;
  const std::int64_t count =
      tested.device().kind == DeviceKind::Cpu ? rows.chunk_count : rows.gpu_segment_count();
  auto segments =
      to_host(tested, Span<const kernels::Segment>{rows.segments, count, rows.csr.device});
  for (kernels::Segment& segment : segments) segment.first += kSkipped;
  std::vector<std::int64_t> offsets = csr.offsets;
  for (std::int64_t& offset : offsets) offset += kSkipped;
  const Buffer<kernels::Segment> shifted_segments(tested, segments);
  const Buffer<std::int64_t> shifted_offsets(tested, offsets);
  rows.segments = shifted_segments.data();
  rows.csr.offsets = shifted_offsets.data();
  rows.csr.indices -= kSkipped;
  rows.csr.weights -= kSkipped;

  const HostMatrix<> x = random_matrix(csr.cols, 8, 1);
  const GuardedMatrix input(tested, x);
  GuardedMatrix out(tested, x);
  backend_of(tested).aggregate(
      {.rows = rows, .x = MatrixView<const float>(input.view()), .out = out.view()});
  EXPECT_EQ(out.read().values, both_passes(tested, csr, x, x, {}).out.values);
}

TEST_F(Aggregate, DISABLED_SlowAddressesElementsPastTwoToThe31) {
  if (tested.description().find("Emulated") != std::string::npos)
    GTEST_SKIP() << "half a billion threads are too many to emulate";
  constexpr NodeId kLast = 1 << 24;
  Csr csr{kLast + 1, kLast + 1, std::vector<std::int64_t>(kLast + 2), {kLast}};
  csr.offsets.back() = 1;
  const AggregationPlan plan(tested, csr.view(), {.backward = false});
  Matrix<> x(tested, kLast + 1, 128);
  Matrix<> out(tested, kLast + 1, 128);
  const HostMatrix<> last = random_matrix(1, 128, 1);
  copy(tested, last.view(), x.view().row_block(kLast, 1));
  aggregate(tested, plan, x.view(), out.view());
  EXPECT_EQ(to_host(tested, out.view().row_block(kLast, 1)).values, last.values);
}

TEST_F(Aggregate, NamesTheFaultInBadArguments) {
  Csr csr = csr_of(3, {{2, 0}, {1}});
  const AggregationPlan sum(tested, csr.view(), {.backward = false});
  const AggregationPlan max(tested, csr.view(), {Reduce::Max});
  Matrix<> x(tested, 3, 4);
  Matrix<> out(tested, 2, 4);
  Matrix<std::int32_t> argmax(tested, 2, 4);
  EXPECT_TRUE(fails_with("x is 2 x 4, but must be 3 x 4",
                         [&] { aggregate(tested, sum, out.view(), out.view()); }));
  EXPECT_TRUE(fails_with("x and out must not overlap",
                         [&] { aggregate(tested, sum, x.view(), x.view().row_block(1, 2)); }));
  EXPECT_TRUE(fails_with("only for a plan with Reduce::Max", [&] {
    aggregate(tested, sum, x.view(), out.view(), {.argmax = argmax.view()});
  }));
  EXPECT_TRUE(fails_with("made with backward = false",
                         [&] { aggregate_backward(tested, sum, out.view(), x.view()); }));
  EXPECT_TRUE(fails_with("needs the argmax",
                         [&] { aggregate_backward(tested, max, out.view(), x.view()); }));
  EXPECT_TRUE(fails_with("values has 2 elements, but must have 3", [&] {
    aggregate(tested, sum, x.view(), out.view(), {.values = Buffer<float>(tested, 2).view()});
  }));

  const auto plan_gcn = [&] { return AggregationPlan(tested, csr.view(), {Reduce::Gcn}); };
  EXPECT_TRUE(fails_with("square matrix, but this one is 2 x 3", plan_gcn));
  csr = csr_of(2, {{1}, {0}});
  csr.weights = {1, -2};
  EXPECT_TRUE(fails_with("entry 1 has -2", plan_gcn));
  csr.indices[0] = 2;
  EXPECT_TRUE(fails_with("AggregationPlan", [&] { return AggregationPlan(tested, csr.view()); }));
}

}  // namespace
}  // namespace hopvec::test
