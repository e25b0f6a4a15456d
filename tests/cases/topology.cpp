// Topologies and edge values, against serial sums over the edges as they were given.
#include <algorithm>
#include <cmath>
#include <future>
#include <random>
#include <vector>

#include "hopvec/ops/layer.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "kernels/cpu/routes.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Topologies = BackendTest;
using Indices = std::vector<std::int64_t>;
using Values = std::vector<float>;

constexpr int kWidth = 3;
constexpr float kLoopWeight = 2;

template <typename T>
Span<const T> on_host(const std::vector<T>& values) {
  return {values.data(), std::ssize(values)};
}

struct Edges {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Indices row_of = {};
  Indices col_of = {};

  [[nodiscard]] std::int64_t count() const { return std::ssize(row_of); }
  [[nodiscard]] Topology topology(Context& context, const TopologyOptions& options = {}) const {
    return Topology::from_coo(context, rows, cols, on_host(row_of), on_host(col_of), options);
  }
};

/// Every third row is empty. `hub` more edges each go to row 1 and come from column 1.
Edges random_edges(std::int64_t rows, std::int64_t cols, int count, int hub = 0) {
  std::mt19937 random(count);
  Edges edges{rows, cols};
  for (int edge = 0; edge < count + 2 * hub; ++edge) {
    const auto kind = static_cast<int>(random() % (count + 2 * hub));
    const auto row = static_cast<std::int64_t>(random() % rows);
    edges.row_of.push_back(kind < hub ? 1 : row % 3 == 2 ? row - 1 : row);
    edges.col_of.push_back(kind >= count + hub ? 1 : static_cast<std::int64_t>(random() % cols));
  }
  return edges;
}

Values positive_values(std::int64_t count, std::uint32_t seed = 5) {
  Values values = random_matrix(1, count, seed).values;
  for (float& value : values) value = 1 + value / 2;
  return values;
}

struct Problem {
  Edges edges;
  Reduce reduce = Reduce::Sum;
  SelfLoops loops = SelfLoops::AsGiven;
  HostMatrix<> x = random_matrix(edges.cols, kWidth, 1);
  HostMatrix<> out_gradient = random_matrix(edges.rows, kWidth, 2);
};

struct Term {
  std::int64_t row;
  std::int64_t col;
  double weight;
};

std::vector<Term> terms_of(const Problem& problem, const std::vector<double>& values) {
  const Edges& edges = problem.edges;
  std::vector<Term> terms;
  std::vector<std::int64_t> last_loop(edges.rows, -1);
  for (std::int64_t e = 0; e < edges.count(); ++e) {
    const bool loop = edges.row_of[e] == edges.col_of[e];
    if (loop) last_loop[edges.row_of[e]] = e;
    if (loop && problem.loops == SelfLoops::ExactlyOne) continue;
    terms.push_back({edges.row_of[e], edges.col_of[e], values[e]});
  }
  for (std::int64_t v = 0; problem.loops != SelfLoops::AsGiven && v < edges.rows; ++v) {
    if (last_loop[v] < 0 || problem.loops == SelfLoops::OneMore) {
      terms.push_back({v, v, kLoopWeight});
    } else if (problem.loops == SelfLoops::ExactlyOne) {
      terms.push_back({v, v, values[last_loop[v]]});
    }
  }
  const bool gcn = problem.reduce == Reduce::Gcn;
  std::vector<double> totals(edges.rows);
  for (const Term& term : terms) totals[term.row] += gcn ? term.weight : 1;
  for (Term& term : terms) {
    if (problem.reduce == Reduce::Mean) term.weight /= totals[term.row];
    if (gcn) {
      term.weight *= totals[term.col] == 0 ? 0 : 1 / std::sqrt(totals[term.row] * totals[term.col]);
    }
  }
  return terms;
}

struct Results {
  Values out;
  Values x_gradient;
  Values values_gradient = {};
  double loss = 0;
};

Results serial(const Problem& problem, const std::vector<double>& values) {
  const std::vector<Term> terms = terms_of(problem, values);
  std::vector<double> out(problem.out_gradient.values.size());
  std::vector<double> x_gradient(problem.x.values.size());
  std::vector<const Term*> winners(out.size());
  for (const Term& term : terms) {
    for (int c = 0; c < kWidth; ++c) {
      const std::int64_t at = term.row * kWidth + c;
      const double product = term.weight * problem.x(term.col, c);
      if (problem.reduce != Reduce::Max) {
        out[at] += product;
        x_gradient[term.col * kWidth + c] += term.weight * problem.out_gradient.values[at];
      } else if (winners[at] == nullptr || product > out[at]) {
        out[at] = product;
        winners[at] = &term;
      }
    }
  }
  double loss = 0;
  for (std::size_t at = 0; at < out.size(); ++at) {
    const float gradient = problem.out_gradient.values[at];
    loss += out[at] * gradient;
    if (winners[at] != nullptr) {
      x_gradient[winners[at]->col * kWidth + at % kWidth] += winners[at]->weight * gradient;
    }
  }
  return {{out.begin(), out.end()}, {x_gradient.begin(), x_gradient.end()}, {}, loss};
}

/// By central differences. A loop that gives way to a later one takes that one's gradient.
float serial_gradient(const Problem& problem, std::vector<double> values, std::int64_t edge) {
  constexpr double kStep = 1e-6;
  const Edges& edges = problem.edges;
  const std::int64_t node = edges.row_of[edge];
  if (problem.loops == SelfLoops::ExactlyOne && edges.col_of[edge] == node) {
    for (std::int64_t e = edge; e < edges.count(); ++e) {
      if (edges.row_of[e] == node && edges.col_of[e] == node) edge = e;
    }
  }
  values[edge] += kStep;
  const double above = serial(problem, values).loss;
  values[edge] -= 2 * kStep;
  return static_cast<float>((above - serial(problem, values).loss) / (2 * kStep));
}

/// The values go to the plan, or else to each call.
Results run(Context& context, const Problem& problem, const Topology& topology,
            const Values& values, bool in_plan) {
  const Buffer<float> given(context, values);
  const AggregationPlan plan(context, topology, in_plan ? given.view() : Span<const float>{},
                             {.reduce = problem.reduce, .loop_weight = kLoopWeight});
  const Matrix<> x(context, problem.x.view());
  const Matrix<> out_gradient(context, problem.out_gradient.view());
  GuardedMatrix out(context, problem.out_gradient);
  GuardedMatrix x_gradient(context, problem.x);
  GuardedMatrix values_gradient(context, random_matrix(1, topology.edges(), 3));
  Matrix<std::int32_t> argmax(context, problem.reduce == Reduce::Max ? plan.rows() : 0, kWidth);
  const AggregateOptions options{.argmax = argmax.view(),
                                 .values = in_plan ? Span<const float>{} : given.view()};
  aggregate(context, plan, x.view(), out.view(), options);
  aggregate_backward(context, plan, out_gradient.view(), x_gradient.view(), options);
  aggregate_values_backward(context, plan, x.view(), out_gradient.view(),
                            {values_gradient.view().data, topology.edges(), context.device()},
                            options);
  return {out.read().values, x_gradient.read().values, values_gradient.read().values};
}

void expect_same_bits(const Results& a, const Results& b) {
  EXPECT_EQ(a.out, b.out);
  EXPECT_EQ(a.x_gradient, b.x_gradient);
  EXPECT_EQ(a.values_gradient, b.values_gradient);
}

/// Also that neither trust nor where the values are given changes a bit.
void expect_serial_results(Context& context, const Problem& problem, bool weighted = true) {
  SCOPED_TRACE(::testing::Message() << "reduce " << static_cast<int>(problem.reduce) << ", loops "
                                    << static_cast<int>(problem.loops));
  const std::int64_t count = problem.edges.count();
  const Values values = weighted ? positive_values(count) : Values{};
  std::vector<double> exact(values.begin(), values.end());
  exact.resize(count, 1);
  const Results actual =
      run(context, problem, problem.edges.topology(context, {problem.loops}), values, false);
  const Results expected = serial(problem, exact);
  EXPECT_TRUE(near(actual.out, expected.out, 1e-4));
  EXPECT_TRUE(near(actual.x_gradient, expected.x_gradient, 1e-4));
  // Equal products tie, and a maximum has no slope there.
  const bool smooth = weighted || problem.reduce != Reduce::Max;
  const std::int64_t stride = count <= 100 ? 1 : count / 4;
  for (std::int64_t edge = 0; smooth && edge < count; edge += stride) {
    EXPECT_NEAR(actual.values_gradient[edge], serial_gradient(problem, exact, edge), 1e-4) << edge;
  }
  const Topology trusted = problem.edges.topology(context, {problem.loops, false, true});
  expect_same_bits(run(context, problem, trusted, values, true), actual);
}

TEST_F(Topologies, ReduceRectangularEdgesWithRepeatsAndEmptyRows) {
  for (const Reduce reduce : {Reduce::Sum, Reduce::Mean, Reduce::Max}) {
    expect_serial_results(tested, {random_edges(13, 5, 60), reduce});
    expect_serial_results(tested, {random_edges(4, 17, 30), reduce}, false);
  }
}

TEST_F(Topologies, AddAndMergeSelfLoops) {
  using enum SelfLoops;
  Edges edges = random_edges(9, 9, 30);
  for (const std::int64_t node : {4, 2, 4, 4}) {
    edges.row_of.push_back(node);
    edges.col_of.push_back(node);
  }
  for (const SelfLoops loops : {AsGiven, WhereMissing, ExactlyOne, OneMore}) {
    expect_serial_results(tested, {edges, Reduce::Gcn, loops});
    expect_serial_results(tested, {edges, Reduce::Gcn, loops}, false);
  }
  expect_serial_results(tested, {edges, Reduce::Mean, ExactlyOne});
  expect_serial_results(tested, {edges, Reduce::Max, ExactlyOne});
}

// A GPU folds the chunks of a hub of over 4,096 entries before it merges them.
TEST_F(Topologies, CutHubsOfTheMatrixAndOfItsTranspose) {
  const Edges edges = random_edges(150, 150, 300, 4300);
  expect_serial_results(tested, {edges, Reduce::Max});
  expect_serial_results(tested, {edges, Reduce::Gcn, SelfLoops::ExactlyOne});
}

TEST_F(Topologies, SortManyRowsOnAnyNumberOfThreads) {
  if (tested.description().find("Emulated") != std::string::npos) {
    GTEST_SKIP() << "the emulator has a sort of its own";
  }
  // A CPU sorts the rows in one pass, and the columns in three.
  const Problem problem{random_edges(20000, 70000, 100000), Reduce::Mean};
  const Values values = positive_values(problem.edges.count());
  Context three = tested_context({.threads = 3});
  const Results actual = run(three, problem, problem.edges.topology(three), values, false);
  const Results expected = serial(problem, {values.begin(), values.end()});
  EXPECT_TRUE(near(actual.out, expected.out, 1e-5));
  EXPECT_TRUE(near(actual.x_gradient, expected.x_gradient, 1e-5));
  Context one = tested_context({.threads = 1});
  expect_same_bits(run(one, problem, problem.edges.topology(one), values, false), actual);
}

TEST_F(Topologies, RouteNewValuesToWhereAPlanWouldHoldThem) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "only a CPU has routes";
  Context three = tested_context({.threads = 3});
  const Edges edges = random_edges(3000, 3000, 530000, 2000);
  const Values values = positive_values(edges.count());
  for (const SelfLoops loops : {SelfLoops::AsGiven, SelfLoops::ExactlyOne}) {
    const Topology topology = edges.topology(three, {.self_loops = loops, .reused = true});
    ASSERT_GT(kernels::cpu::route_bytes(data_of(topology).matrix.entries()), 0);
    for (const Reduce reduce : {Reduce::Mean, Reduce::Gcn}) {
      const Problem problem{edges, reduce, loops};
      expect_same_bits(run(three, problem, topology, values, false),
                       run(three, problem, topology, values, true));
    }
  }
}

TEST_F(Topologies, MayHaveNoEdgesOrNoNodes) {
  expect_serial_results(tested, {{3, 2}, Reduce::Mean});
  expect_serial_results(tested, {{3, 3}, Reduce::Gcn, SelfLoops::ExactlyOne});
  expect_serial_results(tested, {{0, 0}, Reduce::Gcn, SelfLoops::WhereMissing});
  expect_serial_results(tested, {{0, 4}, Reduce::Max});
}

TEST_F(Topologies, AreTheSameFromEitherFormatWidthAndPlace) {
  Problem problem{random_edges(9, 9, 40), Reduce::Gcn};
  Edges& edges = problem.edges;
  std::ranges::sort(edges.row_of);
  std::vector<std::int32_t> offsets;
  for (std::int64_t row = 0; row <= edges.rows; ++row) {
    offsets.push_back(static_cast<std::int32_t>(std::ranges::lower_bound(edges.row_of, row) -
                                                edges.row_of.begin()));
  }
  const Buffer<std::int64_t> rows(tested, edges.row_of);
  const Buffer<NodeId> cols(tested, std::vector<NodeId>(edges.col_of.begin(), edges.col_of.end()));
  const Values values = positive_values(edges.count());
  for (const SelfLoops loops : {SelfLoops::AsGiven, SelfLoops::OneMore}) {
    const Results expected = run(tested, problem, edges.topology(tested, {loops}), values, true);
    for (const Topology& topology :
         {Topology::from_coo(tested, 9, 9, rows.view(), cols.view(), {loops}),
          Topology::from_csr(tested, 9, on_host(offsets), cols.view(), {loops})}) {
      expect_same_bits(run(tested, problem, topology, values, false), expected);
    }
  }
}

TEST_F(Topologies, GiveEdgeDotsInTheCallersOrder) {
  const Problem problem{random_edges(7, 11, 40)};
  const Edges& edges = problem.edges;
  Values expected(edges.count());
  for (std::int64_t e = 0; e < edges.count(); ++e) {
    for (int c = 0; c < kWidth; ++c) {
      expected[e] += problem.out_gradient(edges.row_of[e], c) * problem.x(edges.col_of[e], c);
    }
  }
  Buffer<float> out(tested, edges.count());
  edge_dot(tested, {tested, edges.topology(tested), {}},
           Matrix<>(tested, problem.out_gradient.view()).view(),
           Matrix<>(tested, problem.x.view()).view(), out.view());
  EXPECT_TRUE(near(to_host(tested, out.view()), expected, 1e-6));
}

// With the identity for its weights, a layer is its aggregation.
TEST_F(Topologies, GiveEachLayerStrategyItsValuesAndTheirGradient) {
  using enum LayerStrategy;
  const Edges edges = random_edges(20, 20, 60, 150);
  const Values values = positive_values(edges.count());
  const Buffer<float> given(tested, values);
  const Matrix<> identity(tested, HostMatrix<>{3, 3, {1, 0, 0, 0, 1, 0, 0, 0, 1}}.view());
  const Topology topology = edges.topology(tested, {SelfLoops::ExactlyOne, false, true});
  for (const Reduce reduce : {Reduce::Mean, Reduce::Max, Reduce::Gcn}) {
    const Problem problem{edges, reduce};
    const Results expected = run(tested, problem, topology, values, true);
    const AggregationPlan plan(tested, topology, {}, {reduce, true, kLoopWeight});
    const Matrix<> x(tested, problem.x.view());
    for (const LayerStrategy strategy : {Fused, TransformFirst, AggregateFirst}) {
      if (reduce == Reduce::Max && strategy == TransformFirst) continue;
      Layer layer(tested, plan, {kWidth, 0, kWidth, Combine::None, {}, strategy});
      const LayerInputs<> inputs{x.view(), {}, identity.view(), {}, given.view()};
      Matrix<> y(tested, edges.rows, kWidth);
      Matrix<> x_gradient(tested, edges.cols, kWidth);
      Buffer<float> values_gradient(tested, edges.count());
      layer.forward(tested, inputs, y.view());
      layer.backward(tested, inputs, y.view(), Matrix<>(tested, problem.out_gradient.view()).view(),
                     {.neighbors = x_gradient.view(), .edge_values = values_gradient.view()});
      EXPECT_TRUE(near(to_host(tested, y.view()).values, expected.out, 1e-5));
      EXPECT_TRUE(near(to_host(tested, x_gradient.view()).values, expected.x_gradient, 1e-5));
      EXPECT_TRUE(near(to_host(tested, values_gradient.view()), expected.values_gradient, 1e-5));
    }
  }
}

TEST_F(Topologies, AllocateOnceEachAndNotForNewValues) {
  const Problem problem{random_edges(30, 30, 100)};
  const Buffer<std::int64_t> rows(tested, problem.edges.row_of);
  const Buffer<std::int64_t> cols(tested, problem.edges.col_of);
  const Buffer<float> values(tested, positive_values(rows.size()));
  Matrix<> x(tested, problem.x.view());
  Matrix<> out(tested, 30, kWidth);
  const auto allocations = [&](const auto& action) {
    const std::size_t before = tested.memory().allocations;
    action();
    return tested.memory().allocations - before;
  };
  const auto make = [&] { return Topology::from_coo(tested, 30, 30, rows.view(), cols.view()); };
  const AggregationPlan plan(tested, make(), {}, {Reduce::Mean});
  const auto step = [&] {
    aggregate(tested, plan, x.view(), out.view(), {.values = values.view()});
    aggregate_backward(tested, plan, out.view(), x.view(), {.values = values.view()});
  };
  EXPECT_EQ(allocations(make), 1);
  EXPECT_EQ(allocations(step), 1);  // The transpose.
  EXPECT_EQ(allocations(step), 0);
}

TEST_F(Topologies, ShareOneTransposeAmongThreads) {
  if (tested.description().find("Emulated") != std::string::npos) {
    GTEST_SKIP() << "the emulator runs on one thread";
  }
  const Topology topology = random_edges(500, 500, 5000).topology(tested);
  tested.synchronize();
  const auto transpose = [topology] {
    Context own = tested_context();
    return &data_of(topology).side(own, true);
  };
  auto other = std::async(std::launch::async, transpose);
  const ScheduledRows* first = transpose();
  EXPECT_EQ(other.get(), first);
}

TEST_F(Topologies, NameTheFirstBadEntry) {
  const auto coo = [&](const Indices& rows, const Indices& cols, SelfLoops loops = {}) {
    return [=, this] { return Edges{3, 3, rows, cols}.topology(tested, {loops}); };
  };
  EXPECT_TRUE(fails_with("row index -1 at entry 1, but 3 rows", coo({0, -1, 7}, {0, 1, 2})));
  EXPECT_TRUE(fails_with("index 4294967297 at entry 2, but 3 columns",
                         coo({0, 1, 2}, {0, 1, (1LL << 32) + 1}, SelfLoops::ExactlyOne)));
  EXPECT_TRUE(fails_with("2 row indices but 1 of columns", coo({0, 1}, {0})));
  EXPECT_TRUE(fails_with("entry 0 is outside", [&] {
    return Edges{3, 0, {0}, {0}}.topology(tested);
  }));
  for (const SelfLoops loops : {SelfLoops::AsGiven, SelfLoops::WhereMissing}) {
    const auto csr = [&](const Indices& offsets, const Indices& indices) {
      return [=, this] {
        return Topology::from_csr(tested, 2, on_host(offsets), on_host(indices), {loops});
      };
    };
    EXPECT_TRUE(fails_with("index 2 at entry 1", csr({0, 1, 2}, {0, 2})));
    EXPECT_TRUE(fails_with("offsets that fall at row 1", csr({0, 1 << 30, 2}, {0, 1})));
    EXPECT_TRUE(fails_with("offsets from 1 to 2", csr({1, 1, 2}, {0, 1})));
    EXPECT_TRUE(fails_with("offsets from 0 to 1", csr({0, 1, 1}, {0, 1})));
    EXPECT_TRUE(fails_with("offsets from 0 to 9", csr({0, 1, 9}, {0, 1})));
  }
}

TEST_F(Topologies, TakeABadIndexThatAGpuWasToldToTrustAsZero) {
  const Problem problem{{3, 3, {2, 0, 1}, {1, 2, 0}}};
  const auto trusted = [&] {
    return Edges{3, 3, {2, 9, 1}, {1, 2, -5}}.topology(tested, {.trusted = true});
  };
  if (tested.device().kind == DeviceKind::Cpu) {
    EXPECT_TRUE(fails_with("row index 9 at entry 1", trusted));
  } else {
    EXPECT_TRUE(
        near(run(tested, problem, trusted(), {}, true).out, serial(problem, {1, 1, 1}).out, 0));
  }
}

TEST_F(Topologies, NameABadValue) {
  const Problem problem{{2, 2, {1, 0}, {0, 1}}, Reduce::Gcn};
  const Topology topology = problem.edges.topology(tested);
  for (const bool in_plan : {true, false}) {
    const auto with = [&](const Values& values) {
      return [&, values] { run(tested, problem, topology, values, in_plan); };
    };
    EXPECT_TRUE(fails_with("no negative weight, but entry 1 has -2", with({1, -2})));
    EXPECT_TRUE(fails_with(in_plan ? "2 edges but 3 values" : "must have 2", with({1, 1, 1})));
  }
  EXPECT_TRUE(fails_with("weight nan at entry 0", [&] {
    run(tested, problem, topology, {NAN, 1}, true);
  }));
  // A call's own values may be learnt, and a loss scaler must see their overflow.
  EXPECT_TRUE(std::ranges::any_of(run(tested, problem, topology, {NAN, 1}, false).out,
                                  [](float value) { return std::isnan(value); }));
}

}  // namespace
}  // namespace hopvec::test
