// Host-side work on sparse rows that graphs and plans share.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// Throws Error, naming `what` and the fault, unless the host matrix is well formed, its weights
/// are finite, and its sizes and each row's length fit a NodeId.
void check_csr(CsrView csr, const char* what);

/// A checked host view of a matrix that is on the host or the context's device.
class CheckedCsr {
 public:
  CheckedCsr(Context& context, CsrView csr, const char* what);
  CheckedCsr(const CheckedCsr&) = delete;
  CheckedCsr& operator=(const CheckedCsr&) = delete;

  [[nodiscard]] CsrView view() const { return view_; }

 private:
  Csr downloaded_;
  CsrView view_;
};

/// Each row of the result is sorted, with repeats in their first order. `positions`, if given,
/// receives each entry's position within the row that it came from.
Csr transpose(CsrView csr, std::vector<std::int32_t>* positions = nullptr);

inline std::int64_t row_length(CsrView csr, std::int64_t row) {
  return csr.offsets[row + 1] - csr.offsets[row];
}

inline float weight_at(CsrView csr, std::int64_t entry) {
  return csr.weights == nullptr ? 1.0F : csr.weights[entry];
}

}  // namespace hopvec
