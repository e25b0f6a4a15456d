// GraphWave (Donnat, Zitnik, Hallac and Leskovec, 2018). A node's wavelet is its column of
// exp(s (S - I)), where S is the symmetrically normalised adjacency matrix, and its vector samples
// the characteristic function of the wavelet's values. A step takes a block of columns through the
// Chebyshev recurrence, whose terms serve every scale s.
#include <array>
#include <cmath>
#include <vector>

#include "host/graph/twins.hpp"
#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/solver/roles.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

constexpr float kTopHeatFrequency = 100;
/// The most by which the series may miss any value of a wavelet.
constexpr double kSeriesError = 2e-5;
constexpr std::int64_t kCpuBlockColumns = 32;
constexpr std::int64_t kGpuBlockColumns = 128;

/// The coefficients of exp(s (x - 1)) in Chebyshev polynomials: at least two. They are positive and
/// add up to 1, so what is missing from 1 bounds the error.
std::vector<float> heat_series(float scale) {
  std::vector<float> series;
  for (double missing = 1; missing > kSeriesError || series.size() < 2;) {
    const double bessel = std::cyl_bessel_i(static_cast<double>(series.size()), double{scale});
    const double coefficient = (series.empty() ? 1 : 2) * std::exp(-double{scale}) * bessel;
    series.push_back(static_cast<float>(coefficient));
    missing -= coefficient;
  }
  return series;
}

class WaveletSolver final : public Solver {
 public:
  WaveletSolver(const Problem& problem, const std::vector<float>& scales) : Solver(problem) {
    check_roles(problem, std::ssize(scales), "each heat scale");
    TwinOrder order = order_by_twins(graph);
    first_twin_ = std::move(order.first_twin);
    const bool on_cpu = context.device().kind == DeviceKind::Cpu;
    const std::int64_t width =
        std::min<std::int64_t>(on_cpu ? kCpuBlockColumns : kGpuBlockColumns, order.distinct);
    for (const float scale : scales) {
      scales_.push_back({heat_series(scale), Matrix<>(context, order.graph.nodes(), width)});
      term_count_ = std::max(term_count_, scales_.back().series.size());
    }
    const CsrView rows = order.graph.outgoing();
    const std::vector<double> degrees = row_totals(rows);
    for (const double factor : {-2, 2}) {
      plans_.push_back(reweighted(context, rows, [&](NodeId v, NodeId u, float weight) {
        return factor * weight / std::sqrt(degrees[v] * degrees[u]);
      }));
    }
    for (Matrix<>& term : terms_) term = Matrix<>(context, order.graph.nodes(), width);
    identity_ = Matrix<>(context, identity_matrix(width).view());
    table_ = Matrix<>(context, order.distinct, dimensions);
    zero(context, table_.view());
  }

  [[nodiscard]] std::int64_t steps() const override {
    return kernels::ceil_div(table_.rows(), identity_.cols());
  }

  void step(std::int64_t number) override {
    // The last block overlaps the one before it, so that every step has the same shape.
    const std::int64_t width = identity_.cols();
    const std::int64_t first = std::min(number * width, table_.rows() - width);
    start_wavelets(first);
    for (std::size_t k = 2; k < term_count_; ++k) add_term(k);
    const MatrixView<float> rows = table_.view().row_block(first, width);
    for (std::int64_t s = 0; s < std::ssize(scales_); ++s) {
      characteristic(context, scales_[s].wavelets.view(), kTopHeatFrequency,
                     column_share(rows, s, std::ssize(scales_)));
    }
  }

  HostMatrix<> embeddings() override {
    const HostMatrix<> distinct = to_host(context, table_.view());
    const std::vector<float> weights = column_weights();
    auto table = HostMatrix<>::zeros(std::ssize(first_twin_), distinct.cols);
    for_each_host_row(host_threads(context), table.rows, [&](std::int64_t v) {
      for (std::int64_t c = 0; c < table.cols; ++c) {
        table(v, c) = distinct(first_twin_[v], c) * weights[c];
      }
    });
    return table;
  }

 private:
  struct Scale {
    std::vector<float> series;
    Matrix<> wavelets;
  };

  /// T_0 = the block's columns of I, and T_1 = 2 S (T_0 / 2).
  void start_wavelets(std::int64_t first) {
    const MatrixView<float> sources = terms_[0].view().row_block(first, identity_.rows());
    zero(context, terms_[0].view());
    scale(context, 0.5F, identity_.view(), sources);
    aggregate(context, plans_[1], terms_[0].view(), terms_[1].view());
    scale(context, 1, identity_.view(), sources);
    for (auto& [series, wavelets] : scales_) {
      scaled_sum(context, series[0], terms_[0].view(), series[1], terms_[1].view(),
                 wavelets.view());
    }
  }

  /// T_k = 2 S T_(k-1) - T_(k-2). Terms are kept with the signs + + - - + + ..., which makes that
  /// one accumulating aggregation, by -2 S and 2 S in turn.
  void add_term(std::size_t k) {
    const MatrixView<float> term = terms_[k % 2].view();
    aggregate(context, plans_[k % 2], terms_[1 - k % 2].view(), term, {.accumulate = true});
    const float sign = k % 4 < 2 ? 1 : -1;
    for (auto& [series, wavelets] : scales_) {
      if (k >= series.size()) continue;
      scaled_sum(context, 1, wavelets.view(), sign * series[k], term, wavelets.view());
    }
  }

  /// 1 / sqrt(t). The sums grow with the frequency t, and the highest would drown the rest.
  std::vector<float> column_weights() {
    std::vector<float> weights;
    for (std::int64_t s = 0; s < std::ssize(scales_); ++s) {
      const std::int64_t width = column_share(table_.view(), s, std::ssize(scales_)).cols;
      const float spacing = kTopHeatFrequency / static_cast<float>(kernels::ceil_div(width, 2));
      for (std::int64_t c = 1; c <= width; ++c) {
        weights.push_back(1 / std::sqrt(spacing * static_cast<float>(kernels::ceil_div(c, 2))));
      }
    }
    return weights;
  }

  std::vector<NodeId> first_twin_;
  std::vector<Scale> scales_;
  std::size_t term_count_ = 0;
  std::vector<AggregationPlan> plans_;  ///< They make the even terms and the odd ones.
  std::array<Matrix<>, 2> terms_;       ///< The latest even term and the latest odd one.
  Matrix<> identity_;
  Matrix<> table_;  ///< A row for each set of twins.
};

}  // namespace

std::unique_ptr<Solver> role_solver(const Problem& problem, const WaveletSignature& signature) {
  return std::make_unique<WaveletSolver>(problem, signature.scales);
}

}  // namespace hopvec
