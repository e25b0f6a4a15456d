#include "hopvec/ops/attention.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using enum AttentionScore;
using Values = std::vector<float>;

constexpr std::array kScores{Gat, Gatv2, Dot};
enum Input { Queries, Keys, Rows, ScoreWeights, Terms, Features, FeatureWeights, kInputs };
using Inputs = std::array<HostMatrix<>, kInputs>;

struct Shape {
  AttentionScore score = Gat;
  int heads = 2;
  int width = 4;
  bool on_edges = false;  ///< With terms, features, dropout and a gradient of the coefficients.
  TopologyOptions topology = {};
};

struct Outcome {
  HostMatrix<> out;
  HostMatrix<> coefficients;
  Inputs gradients;
};

/// Random inputs, which a test may change.
struct Problem {
  Problem(Csr rows, const Shape& shape)
      : csr(std::move(rows)),
        topology(shape.topology),
        options{shape.score, shape.heads, 0.3F, 0.5F, shape.on_edges ? 0.25F : 0, {7}},
        edges(std::ssize(csr.indices) +
              (topology.self_loops == SelfLoops::AsGiven ? 0 : std::min(csr.rows, csr.cols))) {
    const int width = shape.heads * shape.width;
    const int query_width = shape.score == Gat ? shape.heads : width;
    const bool gatv2 = shape.score == Gatv2;
    const int features = gatv2 && shape.on_edges ? 3 : 0;
    inputs = {random_matrix(csr.rows, query_width, 1),
              random_matrix(csr.cols, gatv2 ? 0 : query_width, 2),
              random_matrix(csr.cols, width, 3),
              random_matrix(1, gatv2 ? width : 0, 4),
              random_matrix(edges, shape.on_edges ? shape.heads : 0, 5),
              random_matrix(edges, features, 6),
              random_matrix(features, width, 7)};
    of_out = random_matrix(csr.rows, width, 8);
    of_coefficients = random_matrix(edges, shape.on_edges ? shape.heads : 0, 9);
  }

  Outcome run(Context& context, Layout layout = Layout::Packed) const {
    const AggregationPlan plan(
        context,
        Topology::from_csr(
            context, csr.cols, Span<const std::int64_t>{csr.offsets.data(), csr.rows + 1},
            Span<const NodeId>{csr.indices.data(), std::ssize(csr.indices)}, topology),
        {csr.weights.data(), std::ssize(csr.weights)});
    const auto stale = [&](std::int64_t rows, std::int64_t cols) {
      return GuardedMatrix(context, random_matrix(rows, cols, 10), layout);
    };
    std::vector<GuardedMatrix> given;
    std::vector<GuardedMatrix> gradients;
    for (const HostMatrix<>& input : inputs) {
      given.emplace_back(context, input, layout);
      gradients.push_back(stale(input.rows, input.cols));
    }
    GuardedMatrix out = stale(csr.rows, of_out.cols);
    GuardedMatrix statistics = stale(csr.rows, 2 * options.heads);
    GuardedMatrix coefficients = stale(edges, of_coefficients.cols);
    attention(context, plan, arrays<const float>(given),
              {out.view(), statistics.view(), coefficients.view()}, options);
    attention_backward(context, plan, arrays<const float>(given),
                       {GuardedMatrix(context, of_out, layout).view(), statistics.view(),
                        GuardedMatrix(context, of_coefficients, layout).view()},
                       arrays<float>(gradients), options);
    Outcome outcome{out.read(), coefficients.read()};
    for (int input = 0; input < kInputs; ++input)
      outcome.gradients[input] = gradients[input].read();
    return outcome;
  }

  template <typename T>
  static AttentionArrays<T> arrays(const std::vector<GuardedMatrix>& of) {
    const MatrixView<float> weights = of[ScoreWeights].view();
    return {of[Queries].view(),       of[Keys].view(),
            of[Rows].view(),          {weights.data, weights.cols, weights.device},
            of[Terms].view(),         of[Features].view(),
            of[FeatureWeights].view()};
  }

  Csr csr;
  TopologyOptions topology;
  AttentionOptions options;
  std::int64_t edges;
  Inputs inputs;
  HostMatrix<> of_out;
  HostMatrix<> of_coefficients;
};

class Attention : public BackendTest {
 protected:
  void expect_parity(const Problem& problem, Layout layout = Layout::Packed) {
    constexpr double kTolerance = 2e-5;
    SCOPED_TRACE(testing::Message()
                 << "score " << static_cast<int>(problem.options.score) << ", "
                 << problem.options.heads << " heads in " << problem.of_out.cols << " columns");
    const Outcome actual = problem.run(tested, layout);
    const Outcome expected = problem.run(reference);
    EXPECT_TRUE(near(actual.out, expected.out, kTolerance));
    EXPECT_TRUE(near(actual.coefficients, expected.coefficients, kTolerance));
    for (int input = 0; input < kInputs; ++input) {
      EXPECT_TRUE(near(actual.gradients[input], expected.gradients[input], kTolerance)) << input;
    }
  }

  /// With a hub of three chunks on each side.
  Csr with_hubs() {
    const int length = 2 * chunk_length(tested) + 5;
    Csr csr = random_csr({.rows = 9, .cols = 7, .hub_rows = {length, length}, .weighted = true});
    for (std::size_t entry = 0; entry < csr.indices.size(); entry += 2) csr.indices[entry] = 3;
    return csr;
  }
};

TEST_F(Attention, GivesKnownValuesAndZerosForAnEmptyRow) {
  Problem problem(csr_of(2, {{0, 1}, {}}), {.heads = 1, .width = 1, .on_edges = true});
  problem.options = {.negative_slope = 0.5F};
  problem.inputs[Queries].values = {-1, 9};
  problem.inputs[Keys].values = {1 - 2 * std::log(2.0F), 1};
  problem.inputs[Terms].values = {0, std::log(1.5F)};
  problem.inputs[Rows].values = {4, 8};
  const Outcome outcome = problem.run(tested);
  EXPECT_TRUE(near(outcome.coefficients.values, Values{0.25F, 0.75F}, 1e-6));
  EXPECT_TRUE(near(outcome.out.values, Values{7, 0}, 1e-6));
}

TEST_F(Attention, ValuesWeighTheCoefficientsAndThoseThatAreNotPositiveAreLeftOut) {
  Csr csr = csr_of(3, {{0, 1, 2, 2}, {1}});
  csr.weights = {1, 3, 0, -1, 0};
  Problem problem(csr, {.score = Dot, .heads = 1, .width = 1});
  problem.inputs[Queries].values = {0, 0};
  problem.inputs[Rows].values = {4, 8, 100};
  const Outcome outcome = problem.run(tested);
  EXPECT_TRUE(near(outcome.out.values, Values{7, 0}, 1e-6));
  EXPECT_EQ(outcome.gradients[Rows].values[2], 0);
}

TEST_F(Attention, TheReferencesGradientsAreThoseOfItsResults) {
  const Csr csr =
      random_csr({.rows = 4, .cols = 5, .most_entries = 4, .weighted = true, .seed = 2});
  for (const AttentionScore score : kScores) {
    const Problem problem(csr, {score, 2, 2, true, {SelfLoops::ExactlyOne}});
    const Outcome outcome = problem.run(reference);
    for (int input = 0; input < kInputs; ++input) {
      const auto loss = [&](const HostMatrix<>& point) {
        Problem moved = problem;
        moved.inputs[input] = point;
        const Outcome at = moved.run(reference);
        return inner_product(at.out, problem.of_out) +
               inner_product(at.coefficients, problem.of_coefficients);
      };
      EXPECT_TRUE(near(outcome.gradients[input],
                       numeric_gradient(loss, problem.inputs[input], 1e-3F), 1e-3))
          << static_cast<int>(score) << ", input " << input;
    }
  }
}

TEST_F(Attention, MatchesTheReferenceAtEveryWidthOfHead) {
  const Csr csr = rows_of_lengths({0, 3, 4, 5}, 5);
  for (const AttentionScore score : kScores) {
    for (const int width : {0, 1, 3, 4, 5, 8, 9, 12, 16, 17, 32, 36, 64, 65, 128, 129, 260}) {
      const int heads = width > 32 ? 2 : 3;
      expect_parity({csr, {score, heads, width, width % 3 == 0}}, Layout::Padded);
    }
    expect_parity({csr, {score, 1, 8, true}}, Layout::Unaligned);
    expect_parity({csr, {score, 40, 1}});
    for (const int width : {8, 24})
      expect_parity({csr, {score, 8, width, score != Gatv2}}, Layout::Unaligned);
  }
}

TEST_F(Attention, MatchesTheReferenceAroundEachLengthOfRow) {
  std::vector<int> lengths = around({8, 16, chunk_length(tested)});
  lengths.insert(lengths.end(), {0, 1, 2, 3, 4, 5});
  for (const AttentionScore score : kScores) expect_parity({rows_of_lengths(lengths, 50), {score}});
}

TEST_F(Attention, MatchesTheReferenceOnHubsWithEachRuleForLoops) {
  for (const AttentionScore score : kScores) {
    expect_parity({with_hubs(), {score, 2, 5, true, {SelfLoops::ExactlyOne}}});
    expect_parity({with_hubs(), {score, 1, 4, true, {SelfLoops::WhereMissing, false, true}}});
    expect_parity({with_hubs(), {score, 4, 8}});
  }
  expect_parity({with_hubs(), {Dot, 2, 0, true, {SelfLoops::OneMore}}});
}

// A GPU's workers then take several segments each.
TEST_F(Attention, DISABLED_SlowMatchesTheReferenceOnMoreRowsThanWorkers) {
  constexpr int kNodes = (1 << 14) + 50;
  Csr csr{kNodes, kNodes, std::vector<std::int64_t>(kNodes + 1), std::vector<NodeId>(2 * kNodes)};
  for (NodeId entry = 0; entry < 2 * kNodes; ++entry) csr.indices[entry] = entry * 7 % kNodes;
  for (NodeId row = 0; row <= kNodes; ++row) csr.offsets[row] = 2 * row;
  Problem problem(csr, {Gatv2, 1, 68, true});
  for (float& value : problem.of_out.values) value /= 16;  // The sums over all edges stay near 1.
  for (float& value : problem.of_coefficients.values) value /= 16;
  expect_parity(problem);
}

TEST_F(Attention, AcceptsEmptyShapes) {
  for (const AttentionScore score : kScores) {
    for (const Csr& csr : {csr_of(0, {}), csr_of(3, {}), csr_of(0, {{}, {}}), csr_of(2, {{}})}) {
      expect_parity({csr, {score, 2, 4, true}});
    }
  }
}

TEST_F(Attention, ScoresOfTenThousandKeepTheirDifferences) {
  for (const float offset : {-1e4F, 1e4F}) {
    Problem problem(with_hubs(), {Dot, 1, 4, true});
    problem.csr.weights.clear();
    problem.inputs[Queries] = HostMatrix<>::zeros(problem.csr.rows, 4);
    for (float& term : problem.inputs[Terms].values) term += offset;
    expect_parity(problem);
    for (float& term : problem.inputs[Terms].values) term = (term - offset) * 1e4F;
    expect_parity(problem);
  }
}

TEST_F(Attention, AnOverflowShowsInItsOwnRowOnly) {
  for (const float term : {INFINITY, NAN}) {
    Problem problem(csr_of(2, {{0, 1}, {1}}), {Dot, 1, 1, true});
    problem.options.dropout = 0;
    problem.inputs[Terms].values[0] = term;
    const Outcome outcome = problem.run(tested);
    EXPECT_TRUE(std::isnan(outcome.out.values[0]));
    EXPECT_TRUE(std::isnan(outcome.gradients[Rows].values[0]));
    EXPECT_EQ(outcome.out.values[1], problem.inputs[Rows].values[1]);
  }
}

TEST_F(Attention, DropoutFallsOnEachEdgeAndHeadAlone) {
  constexpr int kEdges = 2000;
  Problem problem(csr_of(1, {std::vector<NodeId>(kEdges, 0)}), {Dot, 2, 0, true});
  problem.inputs[Terms] = HostMatrix<>::zeros(kEdges, 2);
  const HostMatrix<> first = problem.run(tested).coefficients;
  problem.options.key.step.value = 1;
  const HostMatrix<> second = problem.run(tested).coefficients;
  double both_heads = 0;
  double both_steps = 0;
  for (int edge = 0; edge < kEdges; ++edge) {
    both_heads += first(edge, 0) == 0 && first(edge, 1) == 0 ? 1 : 0;
    both_steps += first(edge, 0) == 0 && second(edge, 0) == 0 ? 1 : 0;
  }
  EXPECT_NEAR(std::accumulate(first.values.begin(), first.values.end(), 0.0), 2, 0.06);
  EXPECT_NEAR(both_heads / kEdges, 1.0 / 16, 0.02);
  EXPECT_NEAR(both_steps / kEdges, 1.0 / 16, 0.02);
  problem.options.dropout = 1;
  EXPECT_EQ(problem.run(tested).coefficients.values, Values(2 * kEdges, 0));
}

TEST_F(Attention, GivesTheSameBitsAtAnyThreadCount) {
  const Problem problem(with_hubs(), {Gatv2, 2, 8, true});
  Context one = tested_context({.threads = 1});
  Context three = tested_context({.threads = 3});
  const Outcome first = problem.run(one);
  const Outcome second = problem.run(three);
  EXPECT_EQ(first.out.values, second.out.values);
  for (int input = 0; input < kInputs; ++input) {
    EXPECT_EQ(first.gradients[input].values, second.gradients[input].values) << input;
  }
}

TEST_F(Attention, WritesTheGradientOfEdgeWeightsWithoutThoseOverEdges) {
  const Problem problem(rows_of_lengths({2, 5}, 3), {Gatv2, 2, 4, true});
  const AggregationPlan plan(tested, problem.csr.view());
  std::vector<GuardedMatrix> given;
  std::vector<GuardedMatrix> found;
  for (const HostMatrix<>& input : problem.inputs) {
    given.emplace_back(tested, input);
    found.emplace_back(tested, input);
  }
  const auto inputs = Problem::arrays<const float>(given);
  auto gradients = Problem::arrays<float>(found);
  gradients.edge_terms = gradients.edge_features = {};
  Matrix<> out(tested, 2, 8);
  Matrix<> statistics(tested, 2, 4);
  attention(tested, plan, inputs, {out.view(), statistics.view()}, problem.options);
  attention_backward(tested, plan, inputs,
                     {GuardedMatrix(tested, problem.of_out).view(), statistics.view(),
                      GuardedMatrix(tested, problem.of_coefficients).view()},
                     gradients, problem.options);
  const Outcome expected = problem.run(reference);
  EXPECT_TRUE(near(found[FeatureWeights].read(), expected.gradients[FeatureWeights], 1e-5));
  attention(tested, plan, inputs, {out.view()}, problem.options);
  EXPECT_TRUE(near(to_host(tested, out.view()), expected.out, 1e-5));
}

TEST_F(Attention, NamesTheFaultInBadArguments) {
  const Csr csr = csr_of(2, {{1}, {0}});
  const AggregationPlan plan(tested, csr.view());
  Matrix<> x(tested, 2, 4);
  Matrix<> out(tested, 2, 4);
  const AttentionInputs dots{x.view(), x.view(), x.view()};
  const auto fails = [&](const char* words, const AttentionOptions& options) {
    return fails_with(words, [&] { attention(tested, plan, dots, {out.view()}, options); });
  };
  EXPECT_TRUE(fails("queries is 2 x 4, but must be 2 x 1", {}));
  EXPECT_TRUE(fails("keys is 2 x 4, but must be 2 x 0", {Gatv2}));
  EXPECT_TRUE(fails("a multiple of 3 heads", {Dot, 3}));
  EXPECT_TRUE(fails("heads must be from 1", {Dot, 0}));
  EXPECT_TRUE(fails("dropout must be from 0 to 1", {.score = Dot, .dropout = 2}));
  EXPECT_TRUE(fails_with("queries and out must not overlap",
                         [&] { attention(tested, plan, dots, {x.view()}, {Dot}); }));
  EXPECT_TRUE(fails_with("must have Reduce::Sum", [&] {
    attention(tested, {tested, csr.view(), {Reduce::Mean}}, dots, {out.view()}, {Dot});
  }));
  EXPECT_TRUE(fails_with("statistics is 0 x 0, but must be 2 x 2",
                         [&] { attention_backward(tested, plan, dots, {out.view()}, {}, {Dot}); }));
}

}  // namespace
}  // namespace hopvec::test
