#include "host/graph/weight_unit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "host/graph/graph_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

/// The 99th percentile of the magnitudes that are not 0, from an even sample if they are many.
float outlier_bound(std::span<const float> weights) {
  constexpr std::size_t kSampleSize = 1 << 16;
  std::vector<float> sample;
  for (std::size_t e = 0; e < weights.size(); e += 1 + weights.size() / kSampleSize) {
    if (weights[e] != 0) sample.push_back(std::abs(weights[e]));
  }
  if (sample.empty()) return std::numeric_limits<float>::max();
  const auto bound = sample.end() - 1 - std::ssize(sample) / 100;
  std::ranges::nth_element(sample, bound);
  return *bound;
}

std::span<const float> weights_of(CsrView rows) {
  return {rows.weights, static_cast<std::size_t>(rows.weights == nullptr ? 0 : rows.entries)};
}

std::vector<float> divided(std::span<const float> weights, double unit) {
  constexpr double kLeast = std::numeric_limits<float>::denorm_min();
  std::vector<float> result;
  resize_on_threads(result, weights.size());
  for_each_item(std::ssize(weights), [&](std::int64_t e) {
    if (weights[e] == 0) return;
    const auto magnitude = static_cast<float>(std::max(std::abs(weights[e]) / unit, kLeast));
    result[e] = std::copysign(magnitude, weights[e]);
  });
  return result;
}

}  // namespace

double weight_unit(const Graph& graph) {
  constexpr std::int64_t kPieceLength = 1 << 17;
  constexpr double kMostUnits = 1e30;  // Sums of such weights still fit a float.
  if (!graph.weighted()) return 1;
  const std::span<const float> weights = weights_of(graph.outgoing());
  const float bound = outlier_bound(weights);
  double total = 0;
  std::int64_t count = 0;
  float largest = 0;
  const auto add_piece = [&](std::int64_t first, std::int64_t last) {
    double sum = 0;
    std::int64_t found = 0;
    float most = 0;
    for (std::int64_t e = first; e < last; ++e) {
      sum += std::min(std::abs(weights[e]), bound);
      found += weights[e] != 0 ? 1 : 0;
      most = std::max(most, std::abs(weights[e]));
    }
    return [&, sum, found, most] {
      total += sum;
      count += found;
      largest = std::max(largest, most);
    };
  };
  for_each_piece_in_order(std::ssize(weights), kPieceLength, add_piece);
  require(count > 0, "every edge of the graph weighs 0; give it other weights, or none");
  // Rounded as the weights are, so that equal weights become exactly 1.
  return static_cast<float>(std::max(total / static_cast<double>(count), largest / kMostUnits));
}

Graph in_unit(const Graph& graph, double unit) {
  if (unit == 1) return graph;
  const CsrView incoming = graph.directed() ? graph.incoming() : CsrView{};
  return Access::wrap<Graph>({data_of(graph).edges, divided(weights_of(graph.outgoing()), unit),
                              divided(weights_of(incoming), unit)});
}

}  // namespace hopvec
