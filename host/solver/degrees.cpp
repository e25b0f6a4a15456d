// Roles from degrees. Block k of v's vector is a(v) E[exp(i t log(1 + degree(u)))] at several
// frequencies t, where u ends a random walk of k steps from v and a(v) grows with v's own degree.
// Each block after the first is an aggregation of the one before. A directed graph has two sides:
// one set of blocks walks along the edges, and one against them.
#include <cmath>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/solver/roles.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

/// The shortest wave repeats when the degree grows about five times.
constexpr double kTopFrequency = 4;

/// The geometric mean of the positive weights. Degrees count in it, so units do not matter.
double typical_weight(CsrView edges) {
  if (edges.weights == nullptr) return 1;
  double logs = 0;
  double count = 0;
  for (std::int64_t entry = 0; entry < edges.entries; ++entry) {
    if (edges.weights[entry] == 0) continue;
    logs += std::log(double{edges.weights[entry]});
    ++count;
  }
  return std::exp(logs / std::max(count, 1.0));
}

struct Degrees {
  std::vector<CsrView> sides;
  std::vector<std::vector<double>> totals;  ///< Of each side's rows' weights.
  std::vector<double> amplitudes;           ///< a(v), from its edges of positive weight.
  double unit;

  explicit Degrees(const Graph& graph)
      : sides{graph.outgoing()}, amplitudes(graph.nodes()), unit(typical_weight(sides[0])) {
    if (graph.directed()) sides.push_back(graph.incoming());
    for (const CsrView& side : sides) {
      totals.push_back(row_totals(side));
      for_each_entry(side, [&](NodeId v, NodeId, float w) { amplitudes[v] += w > 0 ? 1 : 0; });
    }
    for (double& amplitude : amplitudes) amplitude = std::log1p(amplitude) / 2;
  }
};

/// The lowest frequencies' angles in block 0. With two sides, the frequencies take the out-degree
/// and the in-degree in turn, so that walks in either direction see both.
HostMatrix<double> degree_angles(const Degrees& degrees, std::int64_t side, std::int64_t width) {
  const std::int64_t sides = std::ssize(degrees.sides);
  auto angles = HostMatrix<double>::zeros(std::ssize(degrees.amplitudes), sides);
  const std::int64_t frequencies = kernels::ceil_div(width, 2);
  const double spacing = kTopFrequency / static_cast<double>(kernels::ceil_div(frequencies, sides));
  for (std::int64_t v = 0; v < angles.rows; ++v) {
    for (std::int64_t turn = 0; turn < sides; ++turn) {
      const double degree = degrees.totals[(side + turn) % sides][v] / degrees.unit;
      angles(v, turn) = spacing * std::log1p(degree);
    }
  }
  return angles;
}

/// One step of the walk, which also trades each neighbour's amplitude for the node's own.
AggregationPlan walk_step(Context& context, const Degrees& degrees, std::int64_t side) {
  return reweighted(context, degrees.sides[side], [&](NodeId v, NodeId u, float weight) {
    if (weight == 0) return 0.0;
    return weight / degrees.totals[side][v] * degrees.amplitudes[v] / degrees.amplitudes[u];
  });
}

class DegreeSolver final : public Solver {
 public:
  DegreeSolver(const Problem& problem, int hops)
      : Solver(problem), hops_(hops), sides_(graph.directed() ? 2 : 1) {
    require(graph.edges() > 0, "the graph has no edges, so its nodes have no roles");
    check_roles(problem, sides_ * (hops_ + 1),
                sides_ == 1 ? "the node and each hop" : "the node and each hop, in each direction");
    const Degrees degrees(graph);
    table_ = Matrix<>(context, graph.nodes(), dimensions);
    zero(context, table_.view());
    const Buffer<double> amplitudes(context, degrees.amplitudes);
    for (std::int64_t side = 0; side < sides_; ++side) {
      const Matrix<double> angles(context,
                                  degree_angles(degrees, side, block(side, 0).cols).view());
      waves(context, amplitudes.view(), angles.view(), block(side, 0));
      plans_.push_back(walk_step(context, degrees, side));
    }
  }

  [[nodiscard]] std::int64_t steps() const override { return hops_; }

  void step(std::int64_t hop) override {
    for (std::int64_t side = 0; side < sides_; ++side) {
      const MatrixView<float> next = block(side, hop + 1);
      aggregate(context, plans_[side], block(side, hop).col_block(0, next.cols), next);
    }
  }

  HostMatrix<> embeddings() override { return to_host(context, table_.view()); }
  Matrix<>* device_table() override { return &table_; }

 private:
  MatrixView<float> block(std::int64_t side, std::int64_t hop) {
    return column_share(column_share(table_.view(), side, sides_), hop, hops_ + 1);
  }

  std::int64_t hops_;
  std::int64_t sides_;
  Matrix<> table_;
  std::vector<AggregationPlan> plans_;
};

}  // namespace

std::unique_ptr<Solver> role_solver(const Problem& problem, const DegreeSignature& signature) {
  return std::make_unique<DegreeSolver>(problem, signature.hops);
}

}  // namespace hopvec
