// Queues the steps of which plans are built, and the sums that take several.
#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "host/runtime/context_access.hpp"
#include "kernels/common/plan_step.hpp"

namespace hopvec {

template <typename Step>
void run_step(Context& context, const Step& step) {
  if constexpr (kernels::ItemStep<Step>) {
    if (step.items == 0) return;
  } else {
    if (step.cut.pieces() == 0) return;
  }
  backend_of(context).plan_step({step});
}

template <typename Body>
void for_each_entry(Context& context, const kernels::CutRows& cut, const Body& body) {
  run_step(context, kernels::ForEachEntry<Body>{cut, body});
}

/// Adds up the totals of each row's pieces, at its first.
void fold_pieces(Context& context, const kernels::CutRows& cut, double* totals);

/// Replaces each value by the sum of those up to it, modulo 2^64.
void accumulate_in_place(Context& context, Span<std::uint64_t> values);

/// At each row's first piece, the sum of the magnitudes of its weights.
Buffer<double> row_totals(Context& context, const kernels::CutRows& cut, const float* weights);

}  // namespace hopvec
