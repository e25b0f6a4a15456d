#include "host/model/sparse_input.hpp"

#include <limits>
#include <vector>

#include "hopvec/ops/dense.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/aggregate.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

MatrixView<float> as_column(Buffer<float>& buffer) {
  return as_matrix(buffer.view(), buffer.size(), 1);
}

}  // namespace

SparseInput::SparseInput(Context& context, const Csr& x, bool trained)
    : by_row_{AggregationPlan(context, x.view(), {.backward = false})} {
  if (!trained) return;
  const std::int64_t entries = std::ssize(x.indices);
  require(entries <= std::numeric_limits<NodeId>::max(),
          "a sparse input of {} entries is past the limit of 2^31 - 1", entries);
  std::vector<std::int32_t> positions;
  const Csr columns = transpose(x.view(), &positions);
  for (std::int64_t e = 0; e < entries; ++e) {
    positions[e] += static_cast<std::int32_t>(x.offsets[columns.indices[e]]);
  }
  by_row_.kept = Buffer<float>(context, entries);
  by_column_ = {AggregationPlan(context, columns.view(), {.backward = false}),
                Buffer<float>(context, entries)};
  values_ = Buffer<float>(context, x.weights);
  entry_by_column_ = Buffer<NodeId>(context, positions);
}

void SparseInput::drop(Context& context, float rate, const RandomKey& key) {
  dropping_ = rate > 0;
  if (!dropping_) return;
  dropout(context, as_column(values_), as_column(by_row_.kept), rate, key);
  gather_rows(context, as_column(by_row_.kept), entry_by_column_.view(),
              as_column(by_column_.value().kept));
}

void SparseInput::multiply(Context& context, MatrixView<const float> weights,
                           MatrixView<float> out) const {
  multiply(context, by_row_, weights, out);
}

void SparseInput::multiply_backward(Context& context, MatrixView<const float> out_gradient,
                                    MatrixView<float> weights_gradient) const {
  multiply(context, by_column_.value(), out_gradient, weights_gradient);
}

void SparseInput::multiply(Context& context, const Orientation& orientation,
                           MatrixView<const float> factor, MatrixView<float> out) const {
  if (dropping_) {
    aggregate_reweighted(context, orientation.plan, orientation.kept.view(), factor, out);
  } else {
    aggregate(context, orientation.plan, factor, out);
  }
}

}  // namespace hopvec
