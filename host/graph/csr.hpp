// Host-side work on sparse rows that graphs and plans share.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// Waits for one value that is on the host or the context's device.
template <typename T>
T value_at(Context& context, Span<const T> values, std::int64_t index) {
  if (values.device == Device{}) return values.data[index];
  return to_host(context, values.subspan(index, 1)).front();
}

std::int64_t size_of(const IndexSpan& span);

/// A caller's matrix, on the host or a context's device, with indices of either width. Whoever
/// reads it looks for faults, and this puts them into words.
struct GivenMatrix {
  const char* what;  ///< How errors name it.
  std::int64_t rows;
  std::int64_t cols;
  IndexSpan row_array;  ///< The offsets if it is compressed, and otherwise each entry's row.
  IndexSpan indices;
  Span<const float> weights = {};
  bool compressed = true;

  [[nodiscard]] std::int64_t entries() const { return size_of(indices); }

  void check_sizes() const;  ///< Before any array is read.
  void check_ends(Context& context) const;
  /// The rows or entries before it are well formed.
  [[noreturn]] void fail_at_row(Context& context, std::int64_t row) const;
  [[noreturn]] void fail_at_entry(Context& context, std::int64_t entry) const;
};

GivenMatrix as_given(CsrView csr, const char* what);

/// Throws Error, naming `what` and the fault, unless the host matrix is well formed, its weights
/// are finite, and its sizes and each row's length fit a NodeId.
void check_csr(CsrView csr, const char* what);

/// Each row of the result is sorted, with repeats in their first order.
Csr transpose(CsrView csr);

/// The same, into arrays. `positions`, unless null, gets each entry's place in its former row.
void transpose_into(CsrView csr, std::int64_t* offsets, NodeId* indices, float* weights,
                    std::int32_t* positions);

/// Views `count` rows from `first`, with `offsets` as their own.
CsrView row_block(CsrView csr, std::int64_t first, std::int64_t count,
                  std::vector<std::int64_t>& offsets);

inline std::int64_t row_length(CsrView csr, std::int64_t row) {
  return csr.offsets[row + 1] - csr.offsets[row];
}

inline float weight_at(CsrView csr, std::int64_t entry) {
  return csr.weights == nullptr ? 1.0F : csr.weights[entry];
}

}  // namespace hopvec
