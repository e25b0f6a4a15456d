#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/sample.hpp"
#include "kernels/common/row_pieces.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec {

// Every array is on the context's device. Weights are finite, and none is negative. A weight of 0
// is never drawn, unless its table has no other: that table is uniform.

/// A table for each row, at the row's own entries. `totals` are the weights' row_totals().
void fill_alias_tables(Context& context, const kernels::CutRows& cut, const float* weights,
                       const double* totals, kernels::AliasSlot* slots);

NodeDistribution make_distribution(Context& context, Span<const float> weights);

struct NodeDistribution::Data {
  Buffer<kernels::AliasSlot> slots;

  [[nodiscard]] kernels::AliasTable table() const {
    return {slots.data(), static_cast<std::int32_t>(slots.size())};
  }
};

}  // namespace hopvec
