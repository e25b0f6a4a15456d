#include "kernels/common/pair_loss.hpp"

#include <map>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::pair_loss(const PairLossArgs& args) {
  const std::int64_t width = args.tables.sources.cols;
  const bool dot = args.options.decoder == Decoder::Dot;
  std::map<float*, std::vector<double>> sums;  // For each gradient row.
  const auto add = [&](MatrixView<float> gradient, NodeId node, const float* own,
                       const float* other, double slope) {
    if (gradient.data == nullptr) return;
    std::vector<double>& sum = sums.try_emplace(gradient.row(node), width).first->second;
    for (std::int64_t c = 0; c < width; ++c) {
      sum[c] += slope * (dot ? other[c] : 2 * (double{own[c]} - other[c]));
    }
  };

  for (std::int64_t pair = 0; pair < args.pairs.sources.size; ++pair) {
    if (!pair_counts(args, pair)) continue;
    const NodeId source = args.pairs.sources.data[pair];
    const float* u = args.tables.sources.row(source);
    for (std::int64_t index = 0; index < terms_per_pair(args); ++index) {
      const PairTerm term = pair_term(args, pair, index);
      if (term.target == kNoNode) continue;
      const float* v = args.tables.targets.row(term.target);
      double score = 0;
      for (std::int64_t c = 0; c < width; ++c) {
        const double difference = double{u[c]} - v[c];
        score += dot ? double{u[c]} * v[c] : difference * difference;
      }
      const TermLoss<double> result = term_loss(args.options, term, score);
      if (args.loss != nullptr) *args.loss += result.loss;
      add(args.gradients.sources, source, u, v, result.slope);
      add(args.gradients.targets, term.target, v, u, result.slope);
    }
  }
  for (const auto& [row, sum] : sums) {
    for (std::int64_t c = 0; c < width; ++c) row[c] = static_cast<float>(row[c] + sum[c]);
  }
}

}  // namespace hopvec::kernels
