#include "host/training/objectives/rare_classes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "host/model/features.hpp"
#include "host/model/matrices.hpp"
#include "host/runtime/pieces.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

struct Example {
  double margin;  ///< The class is predicted if this and its offset add up to more than 0.
  double chance;  ///< That the node is of the class.
};

double total_chance(std::span<const Example> examples) {
  double total = 0;
  for (const Example& example : examples) total += example.chance;
  return total;
}

/// Puts a sigmoid of the margin, fitted as Platt (1999) does, in place of chances of 0 and 1. The
/// best threshold for a handful of labels would follow their luck.
void smooth(std::span<Example> examples) {
  constexpr int kMostSteps = 50;
  constexpr double kTolerance = 1e-3;
  const double positives = total_chance(examples);
  const double negatives = static_cast<double>(examples.size()) - positives;
  for (Example& example : examples) {
    example.chance = example.chance > 0 ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
  }
  double slope = 0;
  double level = std::log((positives + 1) / (negatives + 1));
  for (int step = 0; step < kMostSteps; ++step) {
    std::array<double, 2> gradient{};  // These two hold sums of the margin's powers, from 0.
    std::array<double, 3> curvature{};
    for (const auto& [margin, chance] : examples) {
      const double fitted = kernels::sigmoid(slope * margin + level);
      const double spread = fitted * (1 - fitted);
      gradient = {gradient[0] + fitted - chance, gradient[1] + (fitted - chance) * margin};
      curvature = {curvature[0] + spread, curvature[1] + spread * margin,
                   curvature[2] + spread * margin * margin};
    }
    const double determinant = curvature[0] * curvature[2] - curvature[1] * curvature[1];
    if (!(determinant > 0)) break;
    const double to_level = (curvature[2] * gradient[0] - curvature[1] * gradient[1]) / determinant;
    const double to_slope = (curvature[0] * gradient[1] - curvature[1] * gradient[0]) / determinant;
    // A whole step of Newton's overshoots where few nodes are positive.
    const double gain = to_level * gradient[0] + to_slope * gradient[1];
    const double damping = 1 + std::sqrt(gain / (positives + 1));
    level -= to_level / damping;
    slope -= to_slope / damping;
    if (gain < kTolerance) break;
  }
  for (Example& example : examples)
    example.chance = kernels::sigmoid(slope * example.margin + level);
}

/// The offset with the best F1 of the class plus that of all the rest. The first alone would call
/// every node rare where nothing tells them apart.
double best_offset(std::vector<Example> examples) {
  smooth(examples);
  std::ranges::sort(examples, std::greater(), &Example::margin);
  const auto count = static_cast<double>(examples.size());
  const double actual = total_chance(examples);
  double hits = 0;
  double best = 0;
  double offset = 0;
  for (std::size_t taken = 1; taken < examples.size(); ++taken) {
    const Example& last = examples[taken - 1];
    hits += last.chance;
    if (last.margin == examples[taken].margin) continue;
    const double claims = static_cast<double>(taken) + actual;
    const double score = hits / claims + (count - claims + hits) / (2 * count - claims);
    if (score <= best) continue;
    best = score;
    offset = -(last.margin + examples[taken].margin) / 2;
  }
  return offset;
}

/// For each row, the logit that a class must beat: the largest, and for that one the next.
std::vector<std::array<float, 2>> rivals_in(const HostMatrix<>& logits, bool multi_label) {
  std::vector<std::array<float, 2>> rivals(logits.rows);
  if (multi_label) return rivals;
  for (std::int64_t row = 0; row < logits.rows; ++row) {
    std::ranges::partial_sort_copy(std::span(logits.view().row(row), logits.cols), rivals[row],
                                   std::greater());
  }
  return rivals;
}

}  // namespace

RareClasses rare_classes(const TrainingSetup& setup) {
  constexpr double kRareOdds = 1.0 / 8;
  if (!setup.method.find_rare_classes || setup.method.loss == Loss::Squared) return {};
  const Csr& labels = setup.data.labels;
  const std::vector<NodeId>& rows = setup.data.split.train;
  std::vector<double> counts(labels.cols);
  std::vector<NodeId> latest(labels.cols, kNoNode);  // A row may list a class twice.
  for (const NodeId row : rows) {
    for (const NodeId label : row_of(labels, row))
      counts[label] += std::exchange(latest[label], row) != row;
  }
  const double commonest = std::ranges::max(counts);
  const bool multi_label = setup.method.loss == Loss::Logistic;
  RareClasses rare;
  for (NodeId label = 0; label < labels.cols; ++label) {
    const double rivals =
        multi_label ? static_cast<double>(rows.size()) - counts[label] : commonest;
    const double odds = counts[label] / std::max(1.0, rivals);
    if (odds == 0 || odds >= kRareOdds) continue;
    rare.classes.push_back(label);
    rare.priors.push_back(static_cast<float>(std::log(odds)));
  }
  if (rare.classes.empty() || setup.decisions->decide("find_rare_classes", 1, 0) == 0) return {};
  return rare;
}

void fit_to_rare_classes(const Dataset& data, Architecture& architecture) {
  constexpr float kShareOfDropout = 0.2F;
  if (architecture.readout || !reads_features(architecture.encoder)) return;
  auto* stack = std::get_if<AggregationEncoder>(&architecture.encoder);
  if (stack != nullptr && stack->combine == Combine::None) stack->combine = Combine::Concat;
  if (are_sparse(data.features, architecture.scaling)) return;
  (stack != nullptr ? stack->dropout : std::get<FixedPointEncoder>(architecture.encoder).dropout) *=
      kShareOfDropout;
}

std::vector<float> rare_offsets(const std::vector<NodeId>& rare, const LabelledLogits& known,
                                std::int64_t validation_rows) {
  constexpr double kFewestToValidate = 5;
  const HostMatrix<>& logits = known.logits;
  std::vector<float> offsets(rare.size());
  if (!std::ranges::all_of(logits.values, [](float logit) { return std::isfinite(logit); })) {
    return offsets;
  }
  const auto rivals = rivals_in(logits, known.multi_label);
  for_each_piece(std::ssize(rare), 1, [&](std::int64_t at, std::int64_t /*next*/) {
    std::vector<Example> examples;
    for (std::int64_t row = 0; row < logits.rows; ++row) {
      if (row == validation_rows && total_chance(examples) >= kFewestToValidate) break;
      const float own = logits(row, rare[at]);
      examples.push_back({own - rivals[row][own == rivals[row][0] ? 1 : 0],
                          known.has_label(row, rare[at]) ? 1.0 : 0.0});
    }
    offsets[at] = static_cast<float>(best_offset(std::move(examples)));
  });
  return offsets;
}

}  // namespace hopvec
