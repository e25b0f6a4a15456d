// Host-side work on sparse rows that graphs and plans share.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// The parts of check_csr(), for a matrix whose faults are looked for on a device.
struct CsrChecks {
  const char* what;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t entries;

  void indices(const void* array) const;  ///< With the sizes.
  void sizes(const void* offsets, const void* index_array) const;
  void ends(std::int64_t first_offset, std::int64_t last_offset) const;
  /// The rows before it are well formed.
  void row(std::int64_t index, std::int64_t begin, std::int64_t end) const;
  void entry(std::int64_t index, std::int64_t col, float weight) const;
};

/// Throws Error, naming `what` and the fault, unless the host matrix is well formed, its weights
/// are finite, and its sizes and each row's length fit a NodeId.
void check_csr(CsrView csr, const char* what);

/// Each row of the result is sorted, with repeats in their first order. `positions`, if given,
/// receives each entry's position within the row that it came from.
Csr transpose(CsrView csr, std::vector<std::int32_t>* positions = nullptr);

/// The same, into arrays of the result's sizes. `positions` may be null.
void transpose_into(CsrView csr, std::int64_t* offsets, NodeId* indices, float* weights,
                    std::int32_t* positions);

inline std::int64_t row_length(CsrView csr, std::int64_t row) {
  return csr.offsets[row + 1] - csr.offsets[row];
}

inline float weight_at(CsrView csr, std::int64_t entry) {
  return csr.weights == nullptr ? 1.0F : csr.weights[entry];
}

}  // namespace hopvec
