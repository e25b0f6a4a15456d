// Structural roles, against dense answers in double.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "hopvec/trainer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Roles = BackendTest;
using Dense = HostMatrix<double>;

Method sized(Method method, int dimensions) {
  std::get<LookupEncoder>(method.encoder).dimensions = dimensions;
  return method;
}

Method wavelets(std::vector<float> scales, int dimensions) {
  Method method = sized(graphwave(), dimensions);
  method.similarity = RoleSimilarity{WaveletSignature{std::move(scales)}};
  return method;
}

HostMatrix<> embed(Context& context, const Method& method, const EdgeList& edges) {
  Trainer trainer(context, method, {Graph(edges)});
  trainer.fit();
  return trainer.embeddings();
}

std::span<const float> row(const HostMatrix<>& table, NodeId node) {
  return {table.view().row(node), static_cast<std::size_t>(table.cols)};
}

/// Random weighted edges, with a self-loop. The last five nodes are three leaves of node 0, of
/// which two are twins, and two isolated nodes, of which one has an edge of weight 0.
EdgeList awkward_graph(NodeId nodes, bool directed) {
  EdgeList edges{nodes,
                 {1, 0, 0, 0, 0},
                 {1, nodes - 5, nodes - 4, nodes - 3, nodes - 2},
                 {3, 1, 1, 2, 0},
                 directed};
  std::mt19937 random(nodes);
  for (int edge = 0; edge < 2 * nodes; ++edge) {
    edges.sources.push_back(static_cast<NodeId>(random() % (nodes - 5)));
    edges.targets.push_back(static_cast<NodeId>(random() % (nodes - 5)));
    edges.weights.push_back(static_cast<float>(1 + random() % 8) / 2);
  }
  return edges;
}

Dense adjacency(const EdgeList& edges, bool forwards, bool backwards) {
  Dense a = Dense::zeros(edges.nodes, edges.nodes);
  for (std::size_t e = 0; e < edges.sources.size(); ++e) {
    const auto raise = [&](double& weight) { weight = std::max<double>(weight, edges.weights[e]); };
    if (forwards) raise(a(edges.sources[e], edges.targets[e]));
    if (backwards) raise(a(edges.targets[e], edges.sources[e]));
  }
  return a;
}

double row_total(const Dense& a, int v) {
  return std::accumulate(a.view().row(v), a.view().row(v + 1), 0.0);
}

Dense product(const Dense& a, const Dense& b) {
  Dense out = Dense::zeros(a.rows, b.cols);
  for (int i = 0; i < a.rows; ++i) {
    for (int k = 0; k < a.cols; ++k) {
      if (a(i, k) == 0) continue;
      for (int j = 0; j < b.cols; ++j) out(i, j) += a(i, k) * b(k, j);
    }
  }
  return out;
}

/// exp(scale (S - I)), by Taylor's series.
Dense heat_kernel(const Dense& a, double scale) {
  Dense s = a;
  Dense term = Dense::zeros(a.rows, a.rows);
  for (int v = 0; v < a.rows; ++v) {
    term(v, v) = std::exp(-scale);
    for (int u = 0; u < a.rows; ++u) {
      if (a(v, u) > 0) s(v, u) /= std::sqrt(row_total(a, v) * row_total(a, u));
    }
  }
  Dense heat = term;
  for (int k = 1; k < 12 + 3 * scale; ++k) {
    term = product(s, term);
    for (std::size_t i = 0; i < heat.values.size(); ++i) {
      term.values[i] *= scale / k;
      heat.values[i] += term.values[i];
    }
  }
  return heat;
}

/// Two frequencies, 50 and 100, for each scale.
HostMatrix<> exact_graphwave(const EdgeList& edges, const std::vector<float>& scales) {
  auto table = HostMatrix<>::zeros(edges.nodes, 4 * std::ssize(scales));
  int col = 0;
  for (const float scale : scales) {
    const Dense heat = heat_kernel(adjacency(edges, true, true), scale);
    for (const double t : {50, 100}) {
      for (int v = 0; v < edges.nodes; ++v) {
        for (int u = 0; u < edges.nodes; ++u) {
          table(v, col) += static_cast<float>((std::cos(t * heat(u, v)) - 1) / std::sqrt(t));
          table(v, col + 1) += static_cast<float>(std::sin(t * heat(u, v)) / std::sqrt(t));
        }
      }
      col += 2;
    }
  }
  return table;
}

double geometric_mean(const Dense& a) {
  double logs = 0;
  for (const double weight : a.values) logs += weight > 0 ? std::log(weight) : 0;
  return std::exp(logs /
                  static_cast<double>(std::ssize(a.values) - std::ranges::count(a.values, 0)));
}

/// Three hops, with four columns in each block.
HostMatrix<> exact_roles(const EdgeList& edges) {
  std::vector<Dense> sides = {adjacency(edges, true, !edges.directed)};
  if (edges.directed) sides.push_back(adjacency(edges, false, true));
  const double unit = geometric_mean(sides[0]);
  auto table = HostMatrix<>::zeros(edges.nodes, 16 * std::ssize(sides));
  std::vector<double> neighbors(edges.nodes);
  for (const Dense& side : sides) {
    for (int i = 0; i < std::ssize(side.values); ++i)
      neighbors[i / side.cols] += side.values[i] > 0;
  }
  for (int side = 0; side < std::ssize(sides); ++side) {
    Dense walk = sides[side];
    Dense waves = Dense::zeros(edges.nodes, 4);
    for (int v = 0; v < edges.nodes; ++v) {
      const double own = row_total(sides[side], v);
      const double other = row_total(sides[(side + 1) % sides.size()], v);
      const double first = (edges.directed ? 4 : 2) * std::log1p(own / unit);
      const double second = 4 * std::log1p(other / unit);
      std::ranges::copy(
          std::vector{std::cos(first), std::sin(first), std::cos(second), std::sin(second)},
          &waves(v, 0));
      for (int u = 0; u < edges.nodes; ++u) walk(v, u) /= own > 0 ? own : 1;
    }
    for (int hop = 0; hop <= 3; ++hop, waves = product(walk, waves)) {
      for (int i = 0; i < 4 * edges.nodes; ++i) {
        table(i / 4, 16 * side + 4 * hop + i % 4) =
            static_cast<float>(std::log1p(neighbors[i / 4]) / 2 * waves.values[i]);
      }
    }
  }
  return table;
}

TEST_F(Roles, GraphwaveMatchesTheExactHeatKernel) {
  // The series may miss a value by 2e-5, which a frequency of 100 weighted by 1/10 makes 2e-4, and
  // a handful of a wavelet's values are large enough to be missed by nearly that much.
  constexpr double kTolerance = 1e-3;
  for (const bool directed : {false, true}) {
    const EdgeList edges = awkward_graph(20, directed);
    EXPECT_TRUE(near(embed(tested, sized(graphwave(), 8), edges), exact_graphwave(edges, {1, 2}),
                     kTolerance));
  }
  const EdgeList edges = awkward_graph(12, false);
  const std::vector<float> scales = {30, 1e-7F, 0.3F};
  EXPECT_TRUE(
      near(embed(tested, wavelets(scales, 12), edges), exact_graphwave(edges, scales), kTolerance));
  const EdgeList several_blocks = awkward_graph(140, false);
  EXPECT_TRUE(near(embed(tested, wavelets({0.1F}, 4), several_blocks),
                   exact_graphwave(several_blocks, {0.1F}), kTolerance));
}

TEST_F(Roles, DegreesMatchDensePowersOfTheWalk) {
  for (const bool directed : {false, true}) {
    const EdgeList edges = awkward_graph(20, directed);
    EXPECT_TRUE(
        near(embed(tested, sized(roles(), directed ? 32 : 16), edges), exact_roles(edges), 1e-5));
  }
}

TEST_F(Roles, MirrorImagesAgreeAndOtherPositionsDiffer) {
  // Two triangles with a tail each, joined at the tails' ends; node v mirrors node 9 - v.
  const EdgeList barbell{10, {0, 0, 1, 2, 3, 4, 9, 9, 8, 7, 6}, {1, 2, 2, 3, 4, 5, 8, 7, 7, 6, 5}};
  for (const Method& method : {sized(roles(), 19), sized(graphwave(), 19)}) {
    const HostMatrix<> z = embed(tested, method, barbell);
    for (NodeId v = 0; v < 5; ++v) {
      EXPECT_TRUE(near(row(z, v), row(z, 9 - v), 1e-5));
      for (NodeId u = 1; u < v; ++u) EXPECT_FALSE(near(row(z, v), row(z, u), 1e-2));
    }
  }
}

TEST_F(Roles, ARenamedAndRescaledCopyBesideTheGraphGetsTheSameVectors) {
  constexpr NodeId kNodes = 15;
  std::vector<NodeId> names(std::size_t{2} * kNodes);
  std::iota(names.begin(), names.end(), 0);
  std::ranges::shuffle(names, std::mt19937(1));
  for (const bool directed : {false, true}) {
    const EdgeList one = awkward_graph(kNodes, directed);
    EdgeList two{.nodes = 2 * kNodes, .directed = directed};
    for (const NodeId shift : {0, kNodes}) {
      for (const NodeId v : one.sources) two.sources.push_back(names[v + shift]);
      for (const NodeId v : one.targets) two.targets.push_back(names[v + shift]);
      for (const float weight : one.weights) two.weights.push_back(weight * 1e30F);
    }
    for (const Method& method : {sized(roles(), 35), sized(graphwave(), 9)}) {
      const HostMatrix<> alone = embed(tested, method, one);
      const HostMatrix<> both = embed(tested, method, two);
      for (NodeId v = 0; v < 2 * kNodes; ++v) {
        EXPECT_TRUE(near(row(both, names[v]), row(alone, v % kNodes), 1e-5));
      }
    }
  }
}

TEST_F(Roles, OnlyWaveletsTellATriangleFromAHexagon) {
  const EdgeList rings{9, {0, 1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 0, 4, 5, 6, 7, 8, 3}};
  const HostMatrix<> degrees = embed(tested, sized(roles(), 8), rings);
  const HostMatrix<> heat = embed(tested, sized(graphwave(), 8), rings);
  EXPECT_TRUE(near(row(degrees, 0), row(degrees, 3), 1e-6));
  EXPECT_FALSE(near(row(heat, 0), row(heat, 3), 1e-2));
}

TEST_F(Roles, GraphsWithoutEdges) {
  for (const EdgeList& edges : {EdgeList{1}, EdgeList{3}}) {
    EXPECT_TRUE(fails_with("no edges", [&] { embed(tested, sized(roles(), 8), edges); }));
    EXPECT_TRUE(
        near(embed(tested, sized(graphwave(), 8), edges), exact_graphwave(edges, {1, 2}), 2e-4));
  }
}

TEST_F(Roles, TwinsShareOneWavelet) {
  EdgeList star{300, std::vector<NodeId>(299), std::vector<NodeId>(299)};
  std::iota(star.targets.begin(), star.targets.end(), 1);
  int steps = 0;
  Trainer(tested, wavelets({0.1F}, 2), {Graph(star)}).fit([&](const Progress&) {
    return ++steps > 0;
  });
  EXPECT_EQ(steps, 1);
}

TEST_F(Roles, RefusesWhatItCannotDo) {
  const auto refuses = [&](std::string_view words, const Method& method, float weight = 1) {
    return fails_with(words, [&] { embed(tested, method, {2, {0}, {1}, {weight}, true}); });
  };
  EXPECT_TRUE(refuses("at least 16", sized(roles(), 15)));
  EXPECT_TRUE(refuses("at least 4", sized(graphwave(), 3)));
  EXPECT_TRUE(refuses("at least one heat scale", wavelets({}, 8)));
  for (const float scale : {0.0F, 101.0F, std::nanf("")}) {
    EXPECT_TRUE(refuses("a heat scale must be", wavelets({scale}, 8)));
  }
  EXPECT_TRUE(refuses("weights of at least 0", roles(), -1));
  EXPECT_TRUE(refuses("weights of at least 0", graphwave(), -1));
  Method method = roles();
  method.similarity = RoleSimilarity{DegreeSignature{0}};
  EXPECT_TRUE(refuses("hops must be at least 1", method));
  method.decoder = Decoder::Dot;
  EXPECT_TRUE(refuses("only with Decoder::SquaredDistance", method));
  method.encoder = AggregationEncoder{};
  EXPECT_TRUE(refuses("needs a lookup encoder", method));
}

}  // namespace
}  // namespace hopvec::test
