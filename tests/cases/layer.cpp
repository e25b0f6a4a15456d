#include "hopvec/ops/layer.hpp"

#include <random>
#include <utility>
#include <vector>

#include "kernels/cpu/layer_tile.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/features.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using GnnLayer = BackendTest;
using Values = std::vector<float>;

constexpr LayerStrategy kStrategies[] = {LayerStrategy::Fused, LayerStrategy::TransformFirst,
                                         LayerStrategy::AggregateFirst};

// A layer's inputs, or their gradients.
struct Operands {
  HostMatrix<> neighbors;
  HostMatrix<> self;
  HostMatrix<> weights;
  HostMatrix<> bias;
};

struct Problem {
  Csr csr;
  Reduce reduce;
  LayerOptions options;
  Operands in;
  HostMatrix<> y_gradient;
  Layout layout = Layout::Packed;
  bool bf16 = false;

  [[nodiscard]] bool allows(LayerStrategy strategy) const {
    return strategy != LayerStrategy::TransformFirst || reduce != Reduce::Max;
  }
};

Problem random_problem(const Csr& csr, Reduce reduce, const LayerOptions& options) {
  const std::int64_t own = options.self_width > 0 ? options.self_width : options.neighbor_width;
  const std::int64_t depth =
      options.neighbor_width + (options.combine == Combine::Concat ? own : 0);
  return {csr,
          reduce,
          options,
          {random_matrix(csr.cols, options.neighbor_width, 1),
           random_matrix(options.combine == Combine::None ? 0 : csr.rows, own, 2),
           random_matrix(depth, options.out_width, 3), random_matrix(1, options.out_width, 4)},
          random_matrix(csr.rows, options.out_width, 5)};
}

struct Passes {
  HostMatrix<> y;
  Operands gradients;
};

Span<float> only_row(const GuardedMatrix& matrix) {
  return {matrix.view().data, matrix.view().cols, matrix.view().device};
}

Passes both_passes(Context& context, const Problem& problem, LayerStrategy strategy) {
  LayerOptions options = problem.options;
  options.strategy = strategy;
  Layer layer(context, AggregationPlan(context, problem.csr.view(), {problem.reduce}), options);
  const auto upload = [&](const HostMatrix<>& m) {
    return GuardedMatrix(context, m, problem.layout);
  };
  const Operands& in = problem.in;
  const GuardedMatrix weights = upload(in.weights);
  const GuardedMatrix bias = upload(in.bias);
  GuardedMatrix y = upload(problem.y_gradient);
  GuardedMatrix gradients[] = {upload(in.neighbors), upload(in.self), upload(in.weights),
                               upload(in.bias)};
  const auto run = [&]<typename T>(MatrixView<const T> neighbors, MatrixView<const T> self) {
    const LayerInputs<T> inputs{neighbors, self, weights.view(), only_row(bias)};
    layer.forward(context, inputs, y.view());
    if (!options.backward) return;
    layer.backward(
        context, inputs, y.view(), upload(problem.y_gradient).view(),
        {gradients[0].view(), gradients[1].view(), gradients[2].view(), only_row(gradients[3])});
  };
  if (problem.bf16) {
    run(Bf16Matrix(context, in.neighbors, problem.layout).view(),
        Bf16Matrix(context, in.self, problem.layout).view());
  } else {
    run(MatrixView<const float>(upload(in.neighbors).view()),
        MatrixView<const float>(upload(in.self).view()));
  }
  return {y.read(),
          {gradients[0].read(), gradients[1].read(), gradients[2].read(), gradients[3].read()}};
}

void expect_near(const Passes& actual, const Passes& expected, double tolerance) {
  EXPECT_TRUE(near(actual.y, expected.y, tolerance));
  EXPECT_TRUE(near(actual.gradients.neighbors, expected.gradients.neighbors, tolerance));
  EXPECT_TRUE(near(actual.gradients.self, expected.gradients.self, tolerance));
  EXPECT_TRUE(near(actual.gradients.weights, expected.gradients.weights, tolerance));
  EXPECT_TRUE(near(actual.gradients.bias, expected.gradients.bias, tolerance));
}

void expect_parity(Context& reference, Context& tested, const Problem& problem) {
  const Passes expected = both_passes(reference, problem, LayerStrategy::AggregateFirst);
  for (const LayerStrategy strategy : kStrategies) {
    SCOPED_TRACE(::testing::Message() << "strategy " << static_cast<int>(strategy));
    if (problem.allows(strategy))
      expect_near(both_passes(tested, problem, strategy), expected, 2e-4);
  }
}

TEST_F(GnnLayer, LeavingOutIdleRowsChangesNoResult) {
  const Csr csr = csr_of(9, {{2, 1}, {3}, {8, 0, 4}, {}, {}, {}, {}, {}, {}});
  for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
    for (const int live : {0, 2, 4, 9}) {
      Problem problem = random_problem(csr, live == 4 ? Reduce::Max : Reduce::Mean,
                                       {5, 0, 3, combine, {Activation::Tanh}});
      std::fill(problem.y_gradient.values.begin() + 3 * live, problem.y_gradient.values.end(), 0);
      const Passes expected = both_passes(reference, problem, LayerStrategy::AggregateFirst);
      problem.options.skips_idle_rows = true;
      expect_near(both_passes(tested, problem, LayerStrategy::Auto), expected, 1e-5);
      for (const LayerStrategy strategy : kStrategies) {
        if (problem.allows(strategy))
          expect_near(both_passes(tested, problem, strategy), expected, 1e-5);
      }
    }
  }
}

TEST_F(GnnLayer, GivesKnownValuesWithEveryStrategy) {
  // The means are 3 and 0, so z is (1, 3) * W + b = (3, 4) and (2, 0) * W + b = (-2, 5).
  const Problem problem{csr_of(2, {{0, 1}, {}}),
                        Reduce::Mean,
                        {.neighbor_width = 1, .out_width = 2, .epilogue = {Activation::Relu, true}},
                        {{2, 1, {2, 4}}, {2, 1, {1, 2}}, {2, 2, {1, 1, 2, 0}}, {1, 2, {-4, 3}}},
                        {2, 2, {1, 1, 1, 1}}};
  for (const LayerStrategy strategy : kStrategies) {
    for (Context* context : {&reference, &tested}) {
      EXPECT_TRUE(
          near(both_passes(*context, problem, strategy).y.values, Values{0.6, 0.8, 0, 1}, 1e-6));
    }
  }
}

HostMatrix<> transposed_rows(const HostMatrix<>& matrix, std::int64_t first, std::int64_t count) {
  HostMatrix<> result{matrix.cols, count, {}};
  for (std::int64_t c = 0; c < matrix.cols; ++c) {
    for (std::int64_t r = first; r < first + count; ++r) {
      result.values.push_back(matrix.values[r * matrix.cols + c]);
    }
  }
  return result;
}

TEST_F(GnnLayer, TakesTransposedWeightsAndNeedsNoResultIfLinear) {
  const Csr csr = random_csr({.rows = 9, .cols = 11, .most_entries = 4, .weighted = true});
  for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
    const std::int64_t own = combine == Combine::Concat ? 3 : 0;
    const Problem problem = random_problem(csr, Reduce::Mean, {5, own, 7, combine});
    const Passes expected = both_passes(reference, problem, LayerStrategy::AggregateFirst);
    const auto upload = [&](const HostMatrix<>& m) {
      return GuardedMatrix(tested, m, Layout::Packed);
    };
    const HostMatrix<> given[] = {problem.in.neighbors, problem.in.self,
                                  transposed_rows(problem.in.weights, own, 5),
                                  transposed_rows(problem.in.weights, 0, own)};
    const GuardedMatrix in[] = {upload(given[0]), upload(given[1]), upload(given[2]),
                                upload(given[3]), upload(problem.in.bias)};
    const LayerInputs<> inputs{in[0].view(),    in[1].view(), in[2].view(),
                               only_row(in[4]), {},           in[3].view()};
    for (const LayerStrategy strategy : kStrategies) {
      LayerOptions options = problem.options;
      options.strategy = strategy;
      options.transposed_weights = true;
      Layer layer(tested, AggregationPlan(tested, csr.view(), {Reduce::Mean}), options);
      GuardedMatrix out[] = {upload(given[0]), upload(given[1]), upload(given[2]),
                             upload(given[3])};
      GuardedMatrix y = upload(problem.y_gradient);
      GuardedMatrix y_gradient = upload(problem.y_gradient);
      layer.forward(tested, inputs, y.view());
      layer.backward(tested, inputs, {}, y_gradient.view(),
                     {out[0].view(), out[1].view(), out[2].view(), {}, {}, out[3].view()});
      const Operands& gradients = expected.gradients;
      EXPECT_TRUE(near(y.read(), expected.y, 2e-4));
      EXPECT_TRUE(near(out[0].read(), gradients.neighbors, 2e-4));
      EXPECT_TRUE(near(out[1].read(), gradients.self, 2e-4));
      EXPECT_TRUE(near(out[2].read(), transposed_rows(gradients.weights, own, 5), 2e-4));
      EXPECT_TRUE(near(out[3].read(), transposed_rows(gradients.weights, 0, own), 2e-4));
      EXPECT_EQ(y_gradient.read().values, problem.y_gradient.values);
    }
  }
}

TEST_F(GnnLayer, BackwardMatchesFiniteDifferences) {
  const Csr csr = random_csr({.rows = 4, .cols = 5, .most_entries = 4, .weighted = true});
  for (const Combine combine : {Combine::Concat, Combine::Sum, Combine::None}) {
    for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
      const Problem problem = random_problem(
          csr, reduce,
          {2, combine == Combine::Concat ? 3 : 2, 3, combine, {Activation::Tanh, true}});
      const auto differentiate = [&](HostMatrix<> Operands::*operand) {
        const auto loss = [&](const HostMatrix<>& at) {
          Problem moved = problem;
          moved.in.*operand = at;
          moved.options.backward = false;
          return inner_product(both_passes(reference, moved, LayerStrategy::Fused).y,
                               moved.y_gradient);
        };
        return numeric_gradient(loss, problem.in.*operand, 1e-3F);
      };
      const Passes expected{both_passes(reference, problem, LayerStrategy::Fused).y,
                            {differentiate(&Operands::neighbors), differentiate(&Operands::self),
                             differentiate(&Operands::weights), differentiate(&Operands::bias)}};
      for (const LayerStrategy strategy : kStrategies) {
        if (problem.allows(strategy))
          expect_near(both_passes(tested, problem, strategy), expected, 2e-3);
      }
    }
  }
}

TEST_F(GnnLayer, KeepsTheAggregatesOfBf16RowsOfAnyNumberOfVectors) {
  const Csr csr = random_csr({.rows = 9, .cols = 13, .hub_rows = {70}});
  for (const int width : {8, 16, 24}) {
    Problem problem = random_problem(csr, Reduce::Max, {width, 0, 4, Combine::Sum});
    problem.bf16 = true;
    expect_parity(reference, tested, problem);
  }
}

TEST_F(GnnLayer, MatchesTheReferenceOnRandomProblems) {
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  const auto width = [&] { return below(2) == 0 ? 1 + below(40) : 8 * (1 + below(5)); };
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const auto reduce = static_cast<Reduce>(seed % 4);
    const auto combine = static_cast<Combine>(seed % 3);
    const int rows = 1 + below(40);
    const Csr csr = random_csr({.rows = rows,
                                .cols = reduce == Reduce::Gcn ? rows : 1 + below(30),
                                .hub_rows = {below(100)},
                                .weighted = below(2) == 0,
                                .seed = seed});
    const Epilogue epilogue{static_cast<Activation>(below(4)), below(2) == 0};
    Problem problem = random_problem(
        csr, reduce,
        {width(), combine == Combine::Concat ? width() : 0, width(), combine, epilogue});
    problem.layout = static_cast<Layout>(below(3));
    problem.bf16 = below(3) == 0;
    problem.options.backward = below(4) != 0;
    expect_parity(reference, tested, problem);
  }
}

TEST_F(GnnLayer, MatchesTheReferenceOnHubs) {
  const Csr csr = random_csr({.rows = 30, .cols = 50, .hub_rows = {1100, 130}, .weighted = true});
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
    expect_parity(reference, tested, random_problem(csr, reduce, {8, 0, 4, Combine::Sum}));
    expect_parity(reference, tested, random_problem(csr, reduce, {5, 3, 4, Combine::Concat}));
  }
}

TEST_F(GnnLayer, MatchesTheReferenceAtWideShapes) {
  const Csr csr = random_csr({.rows = 5, .cols = 7});
  const Epilogue epilogue{Activation::Identity, true};
  expect_parity(reference, tested,
                random_problem(csr, Reduce::Mean, {136, 8, 80, Combine::Concat, epilogue}));
  expect_parity(reference, tested,
                random_problem(csr, Reduce::Mean, {16, 0, 250, Combine::None, epilogue}));
}

void expect_fused_parity(Context& reference, Context& tested, const Csr& csr, Reduce reduce,
                         LayerOptions options, double tolerance = 2e-4) {
  options.backward = false;
  const Problem problem = random_problem(csr, reduce, options);
  EXPECT_TRUE(near(both_passes(tested, problem, LayerStrategy::Fused).y,
                   both_passes(reference, problem, LayerStrategy::Fused).y, tolerance))
      << csr.rows << " rows, from " << options.neighbor_width << " to " << options.out_width;
}

TEST_F(GnnLayer, FusesAroundEachWidth) {
  const Csr csr = rows_of_lengths({0, 2, 9}, 7);
  Context tf32 = tested_context({.precision = Precision::Tf32});
  std::vector<int> widths = around({8, 16, 32, 48, 64, 128, 256});
  widths.insert(widths.end(), {12, 20, 28, 36, 124, 132, 252});  // The aligned neighbours.
  for (const int width : widths) {
    const LayerOptions deep{width, 0, 4};
    const LayerOptions wide{4, 0, width, Combine::Sum, {Activation::Identity, true}};
    expect_fused_parity(reference, tested, csr, Reduce::Mean, deep);
    if (width <= 256) expect_fused_parity(reference, tested, csr, Reduce::Mean, wide);
  }
  // Each product is off by 2^-10 of its size at worst.
  for (const int width : around({16, 32})) {
    expect_fused_parity(reference, tf32, csr, Reduce::Mean, {width, 0, 4, Combine::None}, 4e-3);
  }
  for (const int width : {15, 16, 17, 127, 128, 129, 255, 256}) {
    expect_fused_parity(reference, tf32, csr, Reduce::Mean, {4, 0, width, Combine::None}, 4e-3);
  }
}

TEST_F(GnnLayer, FusesAroundEachNumberOfRows) {
  constexpr int kProductRows = kernels::cpu::kProductRows;
  // A CPU's product, tile and task, and a GPU's band and tiles.
  for (const int rows : around({kProductRows, 4 * kProductRows, 64 * kProductRows, 8, 32, 64})) {
    const Csr csr = random_csr({.rows = rows, .cols = 9, .most_entries = 2});
    expect_fused_parity(reference, tested, csr, Reduce::Mean, {4, 0, 4});
    if (rows < 64) expect_fused_parity(reference, tested, csr, Reduce::Mean, {4, 0, 132});
  }
  for (const int hubs : around({64})) {  // They come first in a GPU's tiles.
    std::vector lengths(hubs, chunk_length(tested) + 1);
    lengths.push_back(3);
    expect_fused_parity(reference, tested, rows_of_lengths(lengths, 9), Reduce::Mean, {4, 0, 4});
  }
}

TEST_F(GnnLayer, FusesAroundEachLengthOfRow) {
  const Csr csr = rows_of_lengths(lengths_up_to(2 * chunk_length(tested)), 40);
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max}) {
    for (const int width : {3, 4})
      expect_fused_parity(reference, tested, csr, reduce, {width, 0, 4});
  }
}

TEST_F(GnnLayer, ChoosesFusionUpToTheMostWeights) {
  const AggregationPlan plan(tested, csr_of(1, {{0}}).view(), {Reduce::Max});
  Context tf32 = tested_context({.precision = Precision::Tf32});
  const bool on_cpu = tested.device().kind == DeviceKind::Cpu;
  for (const auto& [context, most_depth] :
       {std::pair{&tested, on_cpu ? 1024 : 64}, {&tf32, on_cpu ? 1024 : 256}}) {
    for (const int depth : around({most_depth})) {
      EXPECT_EQ(Layer(*context, plan, {depth, 0, 128, Combine::None}).strategy(),
                depth <= most_depth ? LayerStrategy::Fused : LayerStrategy::AggregateFirst);
    }
  }
}

TEST_F(GnnLayer, FusesManyTiles) {
  const Csr csr = random_csr({.rows = 900, .cols = 40, .most_entries = 3, .hub_rows = {70, 5000}});
  const Problem problem =
      random_problem(csr, Reduce::Mean, {.neighbor_width = 4, .out_width = 8, .backward = false});
  const HostMatrix<> expected = both_passes(reference, problem, LayerStrategy::Fused).y;
  EXPECT_TRUE(near(both_passes(tested, problem, LayerStrategy::Fused).y, expected, 1e-5));
}

TEST_F(GnnLayer, GivesTheSameBitsAtAnyThreadCount) {
  const Csr csr = random_csr({.rows = 800, .cols = 40, .most_entries = 2});
  const Problem problem = random_problem(csr, Reduce::Mean, {4, 0, 4});
  Context one = tested_context({.threads = 1});
  Context three = tested_context({.threads = 3});
  expect_near(both_passes(three, problem, LayerStrategy::Fused),
              both_passes(one, problem, LayerStrategy::Fused), 0);
}

TEST_F(GnnLayer, Tf32StaysWithinItsRounding) {
  const Csr csr = random_csr({.rows = 70, .cols = 30, .hub_rows = {70}});
  Context tf32 = tested_context({.precision = Precision::Tf32});
  for (const int out_width : {7, 72, 200}) {
    const Problem problem = random_problem(
        csr, Reduce::Mean, {.neighbor_width = 12, .out_width = out_width, .backward = false});
    // Each of 24 products of at most 1 is off by 2^-10 at worst, and about a fifth of that in all.
    EXPECT_TRUE(near(both_passes(tf32, problem, LayerStrategy::Fused).y,
                     both_passes(reference, problem, LayerStrategy::Fused).y, 24 * 0x1p-10 / 5));
  }
}

TEST_F(GnnLayer, AcceptsEmptyShapes) {
  expect_parity(reference, tested, random_problem(csr_of(3, {}), Reduce::Mean, {2, 0, 2}));
  expect_parity(reference, tested, random_problem(csr_of(0, {{}, {}}), Reduce::Mean, {2, 0, 2}));
  const Problem no_rows = random_problem(csr_of(3, {}), Reduce::Max, {2, 0, 2});
  EXPECT_EQ(both_passes(tested, no_rows, LayerStrategy::Auto).gradients.weights.values,
            Values(8, 0));
}

TEST_F(GnnLayer, AddsBothGradientsOfOneMatrixAndThenAllocatesNothing) {
  for (const auto& [combine, cols] : {std::pair{Combine::Concat, 6},
                                      {Combine::Concat, 9},
                                      {Combine::Sum, 6},
                                      {Combine::Sum, 9}}) {
    const Csr csr = random_csr({.rows = 6, .cols = cols, .hub_rows = {70}});
    Problem problem = random_problem(csr, Reduce::Mean, {4, 0, 8, combine});
    problem.in.self.values.assign(problem.in.neighbors.values.begin(),
                                  problem.in.neighbors.values.begin() + 6 * 4);
    Operands expected = both_passes(reference, problem, LayerStrategy::Fused).gradients;
    for (int i = 0; i < 6 * 4; ++i) expected.neighbors.values[i] += expected.self.values[i];

    const Matrix<> x(tested, problem.in.neighbors.view());
    const Matrix<> weights(tested, problem.in.weights.view());
    const LayerInputs<> inputs{x.view(), x.view().row_block(0, 6), weights.view()};
    Matrix<> y(tested, 6, 8);
    Matrix<> y_gradient(tested, problem.y_gradient.view());
    GuardedMatrix gradient(tested, problem.in.neighbors);
    for (const LayerStrategy strategy : kStrategies) {
      problem.options.strategy = strategy;
      Layer layer(tested, AggregationPlan(tested, csr.view(), {Reduce::Mean}), problem.options);
      const auto allocations_after_step = [&] {
        layer.forward(tested, inputs, y.view());
        layer.backward(tested, inputs, y.view(), y_gradient.view(),
                       {gradient.view(), gradient.view().row_block(0, 6)});
        return tested.memory().allocations;
      };
      const std::size_t allocations = allocations_after_step();
      EXPECT_EQ(allocations_after_step(), allocations);
      EXPECT_TRUE(near(gradient.read(), expected.neighbors, 1e-5));
    }
  }
}

TEST_F(GnnLayer, ChoosesTheStrategyThatMovesLeast) {
  const Csr csr = random_csr({.rows = 50, .cols = 50, .most_entries = 20});
  const auto choice = [&](const AggregationPlanOptions& plan, int in, int out) {
    return Layer(tested, AggregationPlan(tested, csr.view(), plan), {in, 0, out}).strategy();
  };
  EXPECT_EQ(choice({Reduce::Mean}, 32, 32), LayerStrategy::Fused);
  EXPECT_EQ(choice({Reduce::Mean}, 64, 8), LayerStrategy::TransformFirst);
  EXPECT_EQ(choice({Reduce::Max}, 64, 8), LayerStrategy::Fused);
  EXPECT_EQ(choice({Reduce::Mean, false}, 64, 8), LayerStrategy::Fused);
  EXPECT_EQ(choice({Reduce::Mean}, 1024, 1024), LayerStrategy::AggregateFirst);
}

TEST_F(GnnLayer, NamesTheFaultInBadArguments) {
  const AggregationPlan plan(tested, csr_of(2, {{1}, {0}}).view(), {Reduce::Max});
  const auto making = [&](LayerOptions options) {
    return [&, options] { return Layer(tested, plan, options); };
  };
  EXPECT_TRUE(fails_with("widths must be positive", making({2, 0, 0})));
  EXPECT_TRUE(fails_with("no width may exceed", making({2, 0, std::int64_t{1} << 62})));
  EXPECT_TRUE(fails_with("Combine::Sum needs equal widths", making({2, 3, 2, Combine::Sum})));
  EXPECT_TRUE(fails_with("not for Reduce::Max",
                         making({2, 0, 2, Combine::Sum, {}, LayerStrategy::TransformFirst})));

  if (tested.device().kind == DeviceKind::Cuda) {
    EXPECT_TRUE(fails_with("2 x 257 are too large for LayerStrategy::Fused",
                           making({2, 0, 257, Combine::Sum, {}, LayerStrategy::Fused})));
  }

  Layer layer(tested, plan, {2, 0, 2, Combine::Sum});
  Matrix<> x(tested, random_matrix(2, 2, 1).view());
  Matrix<> y(tested, 2, 2);
  Matrix<> y_gradient(tested, 2, 2);
  const LayerInputs<> inputs{x.view(), x.view(), x.view()};
  const auto backward = [&](LayerGradients gradients) {
    return
        [&, gradients] { layer.backward(tested, inputs, y.view(), y_gradient.view(), gradients); };
  };
  EXPECT_TRUE(fails_with("no forward pass", backward({})));
  EXPECT_TRUE(fails_with("weights is 0 x 0, but must be 2 x 2", [&] {
    layer.forward(tested, LayerInputs<>{x.view(), x.view()}, y.view());
  }));
  EXPECT_TRUE(fails_with("neighbors and y must not overlap",
                         [&] { layer.forward(tested, inputs, x.view()); }));
  layer.forward(tested, inputs, y.view());
  EXPECT_TRUE(fails_with("y_gradient and the gradient of weights must not overlap",
                         backward({.weights = y_gradient.view()})));
  layer = making({2, 0, 2, Combine::Sum, {}, LayerStrategy::Auto, false})();
  EXPECT_TRUE(fails_with("made with backward = false", backward({})));
}

}  // namespace
}  // namespace hopvec::test
