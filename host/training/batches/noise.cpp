#include "host/training/batches/noise.hpp"

#include <algorithm>
#include <utility>

#include "host/sparse/alias_table.hpp"
#include "host/sparse/device_array.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/sparse/walk_tables.hpp"

namespace hopvec {
namespace {

Buffer<float> weigh_rows(Context& context, const kernels::CutRows& cut, const float* weights) {
  const Buffer<double> totals =
      weights == nullptr ? Buffer<double>() : row_totals(context, cut, weights);
  Buffer<float> noise(context, cut.rows);
  run_step(context, kernels::WeighNoise{cut.rows, cut, totals.data(), noise.data()});
  return noise;
}

/// The rows' indices do not matter, and stay on the host.
Buffer<float> weigh_rows(Context& context, CsrView rows) {
  const DeviceArray<std::int64_t> offsets(context, {rows.offsets, rows.rows + 1});
  const DeviceArray<float> weights(context,
                                   {rows.weights, rows.weights == nullptr ? 0 : rows.entries});
  return weigh_rows(context, {rows.rows, rows.entries, offsets.data()}, weights.data());
}

}  // namespace

NodeDistribution noise_distribution(Context& context, const Graph& graph) {
  const ProfileRange range(context, "noise_distribution");
  const Buffer<float> weights = weigh_rows(context, graph.incoming());
  return make_distribution(context, weights.view());
}

std::vector<float> noise_weights(Context& context, const Graph& graph) {
  std::vector<float> weights = to_host(context, weigh_rows(context, graph.incoming()).view());
  if (std::ranges::max(weights) == 0) std::ranges::fill(weights, 1.0F);
  return weights;
}

WalksAndNoise plan_walks_and_noise(Context& context, const Graph& graph, WalkBias bias) {
  if (graph.directed()) {
    return {noise_distribution(context, graph), {context, graph.outgoing(), bias}};
  }
  DeviceCsr rows(context, as_given(graph.outgoing(), kWalkedGraph));
  const NodeDistribution noise =
      make_distribution(context, weigh_rows(context, rows.cut(), rows.weights.data()).view());
  return {noise, make_walk_plan(context, std::move(rows), bias)};
}

double planning_bytes(const Graph& graph, WalkBias bias) {
  // The noise's slots are held throughout. Its weights, and three sums for each piece of them, are
  // held beside the uploaded graph, which is never larger than the plan at its peak.
  constexpr double kNoiseBytes = 8 + 4 + 24.0 / kernels::kPieceEntries;
  constexpr double kOneRowBytes = 16 + 24;
  return walk_plan_bytes(graph, bias).peak + kNoiseBytes * graph.nodes() + kOneRowBytes;
}

}  // namespace hopvec
