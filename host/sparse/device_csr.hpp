// A caller's matrix where a plan's steps can read it.
#pragma once

#include <cstdint>
#include <utility>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "host/graph/csr.hpp"
#include "kernels/common/row_pieces.hpp"

namespace hopvec {

/// An array on a context's device, in a buffer of its own or in the caller's memory.
template <typename T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(Buffer<T> buffer) : own_(std::move(buffer)), view_(own_.view()) {}
  /// Copies the array unless it is on the device already.
  DeviceArray(Context& context, Span<const T> given) : view_(given) {
    if (given.device == context.device()) return;
    own_ = Buffer<T>(context, given.size);
    copy(context, given, own_.view());
    view_ = own_.view();
  }

  /// Null if it is empty.
  [[nodiscard]] const T* data() const { return view_.empty() ? nullptr : view_.data; }
  [[nodiscard]] Span<const T> view() const { return view_; }

  /// For indices. Hands over its buffer, or else a copy of the caller's memory.
  Buffer<T> keep(Context& context) &&;

 private:
  Buffer<T> own_;
  Span<const T> view_;
};

std::int64_t size_of(const IndexSpan& span);
const void* address_of(const IndexSpan& span);
CsrChecks checked_sizes(std::int64_t cols, const IndexSpan& offsets, const IndexSpan& indices,
                        const char* what);

/// Its sizes and its first and last offsets are checked, and nothing else.
struct DeviceCsr {
  CsrChecks checks;
  DeviceArray<std::int64_t> offsets;
  DeviceArray<NodeId> indices;
  DeviceArray<float> weights;
  CsrView given = {};  ///< What it was made from, if that was a view.

  [[nodiscard]] kernels::CutRows cut() const {
    return {checks.rows, checks.entries, offsets.data()};
  }
};

// The matrix is on the host or the context's device, and must outlive the result. Errors name
// `what`.

DeviceCsr device_csr(Context& context, CsrView csr, const char* what);

/// Takes what to_csr() takes.
DeviceCsr device_csr(Context& context, std::int64_t cols, IndexSpan offsets, IndexSpan indices,
                     Span<const float> weights, const char* what);

}  // namespace hopvec
