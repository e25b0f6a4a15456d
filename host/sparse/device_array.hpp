// A caller's array where a plan's steps can read it.
#pragma once

#include <cstdint>
#include <utility>

#include "hopvec/buffer.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {

template <typename To, typename From>
Buffer<To> copy_indices(Context& context, Span<const From> from) {
  Buffer<To> to(context, from.size);
  run_step(context, kernels::CopyIndices<From, To>{from.size, from.data, to.data()});
  return to;
}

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
  Buffer<T> keep(Context& context) && {
    return own_.size() != 0 ? std::move(own_) : copy_indices<T>(context, view_);
  }

 private:
  Buffer<T> own_;
  Span<const T> view_;
};

}  // namespace hopvec
