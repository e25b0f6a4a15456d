#pragma once

#include <cstdint>
#include <utility>

#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/require.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec {

/// One call of a public operation. It checks arguments, with errors that name the operation and the
/// argument, and names the call on a profiler's time line. An interruption takes effect here.
class OpCall {
 public:
  OpCall(const Context& context, const char* name)
      : backend_(backend_of(context)), name_(name), range_(context, name) {
    kernels::Interruption().check();
  }

  [[nodiscard]] kernels::Backend& backend() const { return backend_; }

  template <typename... Args>
  void require(bool condition, fmt::format_string<Args...> message, Args&&... args) const {
    if (!condition) [[unlikely]] {
      fail("{}: {}", name_, fmt::format(message, std::forward<Args>(args)...));
    }
  }

  void on_device(const char* argument, Device device) const {
    const Device own = backend_.options().device;
    if (device != own) {
      fail("{}: {} is on {}, but the context is on {}", name_, argument, to_string(device),
           to_string(own));
    }
  }

  template <typename T>
  void matrix(const char* argument, MatrixView<T> view, std::int64_t rows,
              std::int64_t cols) const {
    require(view.rows >= 0 && view.cols >= 0, "{} has a negative size", argument);
    require(view.rows == rows && view.cols == cols, "{} is {} x {}, but must be {} x {}", argument,
            view.rows, view.cols, rows, cols);
    if (view.empty()) return;
    require(view.data != nullptr, "{} is null", argument);
    require(view.stride >= cols, "{} has a stride of {}, less than its {} columns", argument,
            view.stride, cols);
    on_device(argument, view.device);
  }

  /// Of any shape.
  template <typename T>
  void matrix(const char* argument, MatrixView<T> view) const {
    matrix(argument, view, view.rows, view.cols);
  }

  template <typename T>
  void optional_matrix(const char* argument, MatrixView<T> view, std::int64_t rows,
                       std::int64_t cols) const {
    if (!view.empty()) matrix(argument, view, rows, cols);
  }

  template <typename T>
  void span(const char* argument, Span<T> view, std::int64_t size) const {
    require(view.size == size, "{} has {} elements, but must have {}", argument, view.size, size);
    matrix(argument, as_matrix(view, 1, size));
  }

  /// Of any size.
  template <typename T>
  void span(const char* argument, Span<T> view) const {
    span(argument, view, view.size);
  }

  /// Returns its data, or null if it was left out.
  template <typename T>
  T* optional_span(const char* argument, Span<T> view, std::int64_t size) const {
    if (view.empty()) return nullptr;
    span(argument, view, size);
    return view.data;
  }

  void step(const Step& step) const { optional_span("the step counter", step.counter, 1); }

  /// Refuses a result that shares memory with something that is read while it is written.
  template <typename A, typename B>
  void apart(const char* first, MatrixView<A> a, const char* second, MatrixView<B> b) const {
    require(!overlap(a, b), "{} and {} must not overlap", first, second);
  }

  /// For element-wise operations, which may work in place.
  template <typename A, typename B>
  void apart_or_same(const char* first, MatrixView<A> a, const char* second,
                     MatrixView<B> b) const {
    if (a.data != b.data || a.stride != b.stride) apart(first, a, second, b);
  }

 private:
  template <typename A, typename B>
  static bool overlap(MatrixView<A> a, MatrixView<B> b) {
    if (a.empty() || b.empty()) return false;
    const auto address = [](const void* pointer) {
      return reinterpret_cast<std::uintptr_t>(pointer);
    };
    if (address(b.data) < address(a.data)) return overlap(b, a);
    if (address(b.data) >= address(a.row(a.rows - 1) + a.cols)) return false;
    // Column blocks of one matrix interleave without touching.
    const std::size_t pitch = a.stride * sizeof(A);
    const std::size_t shift = (address(b.data) - address(a.data)) % pitch;
    return pitch != b.stride * sizeof(B) || shift < a.cols * sizeof(A) ||
           shift + b.cols * sizeof(B) > pitch;
  }

  kernels::Backend& backend_;
  const char* name_;
  ProfileRange range_;
};

}  // namespace hopvec
