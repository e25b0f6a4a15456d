#include "host/sparse/aggregation_plan.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"

namespace hopvec {
namespace {

Csr with_self_loops(CsrView csr) {
  Csr looped{csr.rows, csr.cols};
  looped.indices.reserve(csr.entries + csr.rows);
  looped.weights.reserve(csr.entries + csr.rows);
  for (NodeId row = 0; row < csr.rows; ++row) {
    bool has_loop = false;
    for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
      has_loop = has_loop || csr.indices[e] == row;
      looped.indices.push_back(csr.indices[e]);
      looped.weights.push_back(weight_at(csr, e));
    }
    if (!has_loop) {
      looped.indices.push_back(row);
      looped.weights.push_back(1);
    }
    looped.offsets.push_back(std::ssize(looped.indices));
  }
  return looped;
}

Csr gcn_normalized(const OpCall& call, CsrView csr) {
  call.require(csr.rows == csr.cols, "Reduce::Gcn needs a square matrix, but this one is {} x {}",
               csr.rows, csr.cols);
  Csr result = with_self_loops(csr);
  std::vector<double> scale(csr.rows);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    double total = 0;
    for (std::int64_t e = result.offsets[row]; e < result.offsets[row + 1]; ++e) {
      call.require(result.weights[e] >= 0,
                   "Reduce::Gcn needs no negative weight, but row {} has {}", row,
                   result.weights[e]);
      total += result.weights[e];
    }
    scale[row] = total > 0 ? 1 / std::sqrt(total) : 0;
  }
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t e = result.offsets[row]; e < result.offsets[row + 1]; ++e) {
      result.weights[e] =
          static_cast<float>(result.weights[e] * scale[row] * scale[result.indices[e]]);
    }
  }
  return result;
}

void add_transpose(Context& context, CsrView csr, bool bands, AggregationPlan::Data& plan) {
  std::vector<std::int32_t> positions;
  Csr transposed = transpose(csr, plan.reduce == Reduce::Max ? &positions : nullptr);
  if (plan.reduce == Reduce::Mean) {
    transposed.weights.resize(csr.entries, 1);
    for (std::int64_t e = 0; e < csr.entries; ++e) {
      transposed.weights[e] /= static_cast<float>(row_length(csr, transposed.indices[e]));
    }
  }
  plan.transpose.emplace(context, transposed.view());
  if (bands && plan.reduce != Reduce::Max) {
    plan.transpose_bands = ColumnBands(context, transposed.view(), kernels::Reduction::Sum);
  }
  plan.positions = Buffer<std::int32_t>(context, positions);
}

AggregationPlan::Data planned(Context& context, CsrView rows, const AggregationPlanOptions& options,
                              bool bands) {
  const OpCall call(context, "AggregationPlan");
  const CheckedCsr checked(context, rows, "AggregationPlan");
  const bool gcn = options.reduce == Reduce::Gcn;
  const Csr normalized = gcn ? gcn_normalized(call, checked.view()) : Csr{};
  const CsrView csr = gcn ? normalized.view() : checked.view();
  AggregationPlan::Data data{options.reduce, ScheduledRows(context, csr)};
  if (bands) data.forward_bands = ColumnBands(context, csr, data.reduction());
  if (options.backward) add_transpose(context, csr, bands, data);
  return data;
}

}  // namespace

AggregationPlan::AggregationPlan(Context& context, CsrView rows,
                                 const AggregationPlanOptions& options)
    : data_(std::make_shared<Data>(planned(context, rows, options, true))) {}

AggregationPlan plan_without_bands(Context& context, CsrView rows,
                                   const AggregationPlanOptions& options) {
  return Access::wrap<AggregationPlan>(planned(context, rows, options, false));
}

std::int64_t AggregationPlan::rows() const {
  return data_->forward.view().csr.rows;
}

std::int64_t AggregationPlan::cols() const {
  return data_->forward.view().csr.cols;
}

Reduce AggregationPlan::reduce() const {
  return data_->reduce;
}

}  // namespace hopvec
