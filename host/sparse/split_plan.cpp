#include "host/sparse/split_plan.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

bool has_loop(CsrView whole, std::int64_t row) {
  return std::binary_search(whole.indices + whole.offsets[row],
                            whole.indices + whole.offsets[row + 1], row);
}

/// One over the root of each row's total weight, with a loop where it has none.
std::vector<double> whole_gcn_scales(CsrView whole) {
  std::vector<double> scales(whole.rows);
  for_each_item(whole.rows, [&](std::int64_t row) {
    double total = has_loop(whole, row) ? 0 : 1;
    for (std::int64_t entry = whole.offsets[row]; entry < whole.offsets[row + 1]; ++entry) {
      const float weight = weight_at(whole, entry);
      require(weight >= 0, "Reduce::Gcn needs no negative weight, but entry {} has {}", entry,
              weight);
      total += weight;
    }
    scales[row] = total == 0 ? 0 : 1 / std::sqrt(total);
  });
  return scales;
}

}  // namespace

AggregationPlan split_plan(Context& context, CsrView whole, std::shared_ptr<SplitRows> split,
                           AggregationPlanOptions options, bool for_attention) {
  const bool gcn = options.reduce == Reduce::Gcn;
  const std::vector<double> scales = gcn ? whole_gcn_scales(whole) : std::vector<double>();
  const Share own = split->own();
  Csr rows{own.count, whole.cols};
  std::vector<kernels::EdgeId> edges;
  for (std::int64_t row = own.first; row < own.first + own.count; ++row) {
    const auto add = [&](std::int64_t column, float weight, std::int64_t edge) {
      rows.indices.push_back(static_cast<NodeId>(column));
      if (gcn) weight = static_cast<float>(weight * (scales[row] * scales[column]));
      if (gcn || whole.weights != nullptr) rows.weights.push_back(weight);
      if (for_attention) edges.push_back(static_cast<kernels::EdgeId>(edge));
    };
    for (std::int64_t entry = whole.offsets[row]; entry < whole.offsets[row + 1]; ++entry) {
      add(whole.indices[entry], weight_at(whole, entry), entry);
    }
    if ((gcn || for_attention) && !has_loop(whole, row)) add(row, 1, whole.entries + row);
    rows.offsets.push_back(std::ssize(rows.indices));
  }
  if (gcn) options.reduce = Reduce::Sum;
  const auto plan =
      plan_data(context, as_given(rows.view(), "AggregationPlan"), options, {.reused = true});
  plan->split = std::move(split);
  plan->whole_edges = {context, edges};
  return Access::share<AggregationPlan>(plan);
}

}  // namespace hopvec
