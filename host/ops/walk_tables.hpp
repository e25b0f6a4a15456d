// Builds, on the host, the tables that kernels::WalkGraph points to.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/graph.hpp"
#include "kernels/common/walk.hpp"

namespace hopvec {

/// Sorts each row, adds up its repeats, drops its weights of 0 and scales it to a largest weight of
/// 1. The result has no weights if all of them are then 1. No weight may be negative.
Csr walkable_rows(CsrView rows);

// Each of these takes walkable rows. A table that the rows or factors do not need is empty.

std::vector<kernels::AliasSlot> alias_slots(const Csr& rows);

struct SecondOrderTables {
  std::vector<kernels::Arc> arcs;
  std::vector<kernels::NeighbourBucket> buckets;
  std::vector<std::uint64_t> running_weights;
  std::vector<kernels::AliasSlot> slots;  ///< alias_slots(), and then the minor ones.
};

SecondOrderTables second_order_tables(const Csr& rows, const kernels::StepFactors& factors,
                                      int threads);

}  // namespace hopvec
