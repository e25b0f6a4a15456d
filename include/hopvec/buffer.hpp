// Move-only owners of device memory, and their counterpart on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

namespace detail {

struct Release {
  std::shared_ptr<kernels::Backend> backend;
  std::size_t bytes = 0;
  HOPVEC_API void operator()(void* memory) const noexcept;
};
using Memory = std::unique_ptr<void, Release>;
using Bytes = MatrixView<std::byte>;
using ConstBytes = MatrixView<const std::byte>;

HOPVEC_API Memory allocate(Context& context, std::int64_t rows, std::int64_t cols,
                           std::size_t element_bytes);
HOPVEC_API void copy(Context& context, ConstBytes from, Bytes to);
HOPVEC_API void zero(Context& context, Bytes target);

template <typename Byte, typename T>
MatrixView<Byte> bytes_of(MatrixView<T> view) {
  constexpr auto kSize = static_cast<std::int64_t>(sizeof(T));
  return {reinterpret_cast<Byte*>(view.data), view.rows, view.cols * kSize, view.stride * kSize,
          view.device};
}

}  // namespace detail

/// Copies between views of one shape, each on the host or on the context's device. A copy that
/// involves the host is complete on return; one within a GPU is queued.
template <typename T>
void copy(Context& context, std::type_identity_t<MatrixView<const T>> from, MatrixView<T> to) {
  detail::copy(context, detail::bytes_of<const std::byte>(from), detail::bytes_of<std::byte>(to));
}

template <typename T>
void copy(Context& context, std::type_identity_t<Span<const T>> from, Span<T> to) {
  copy(context, as_matrix(from, 1, from.size), as_matrix(to, 1, to.size));
}

template <typename T>
void zero(Context& context, MatrixView<T> target) {
  detail::zero(context, detail::bytes_of<std::byte>(target));
}

template <typename T>
void zero(Context& context, Span<T> target) {
  zero(context, as_matrix(target, 1, target.size));
}

/// An array on a context's device. It may outlive the context.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  /// The elements are not initialised.
  Buffer(Context& context, std::int64_t size)
      : memory_(detail::allocate(context, 1, size, sizeof(T))),
        size_(size),
        device_(context.device()) {}
  Buffer(Context& context, std::span<const T> host) : Buffer(context, std::ssize(host)) {
    copy(context, {host.data(), size_}, view());
  }

  [[nodiscard]] std::int64_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] T* data() { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] Span<T> view() { return {data(), size(), device_}; }
  [[nodiscard]] Span<const T> view() const { return {data(), size(), device_}; }

 private:
  detail::Memory memory_;
  std::int64_t size_ = 0;
  Device device_;
};

/// A packed row-major matrix in host memory.
template <typename T = float>
struct HostMatrix {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<T> values = {};

  [[nodiscard]] static HostMatrix zeros(std::int64_t rows, std::int64_t cols) {
    return {rows, cols, std::vector<T>(rows * cols)};
  }
  [[nodiscard]] MatrixView<T> view() { return {values.data(), rows, cols, cols}; }
  [[nodiscard]] MatrixView<const T> view() const { return {values.data(), rows, cols, cols}; }
  [[nodiscard]] T& operator()(std::int64_t row, std::int64_t col) {
    return values[row * cols + col];
  }
  [[nodiscard]] const T& operator()(std::int64_t row, std::int64_t col) const {
    return values[row * cols + col];
  }
};

/// A packed row-major matrix on a context's device. It may outlive the context.
template <typename T = float>
class Matrix {
 public:
  Matrix() = default;
  /// The elements are not initialised.
  Matrix(Context& context, std::int64_t rows, std::int64_t cols)
      : memory_(detail::allocate(context, rows, cols, sizeof(T))),
        view_{static_cast<T*>(memory_.get()), rows, cols, cols, context.device()} {}
  Matrix(Context& context, MatrixView<const T> from) : Matrix(context, from.rows, from.cols) {
    copy(context, from, view_);
  }

  [[nodiscard]] std::int64_t rows() const { return view_.rows; }
  [[nodiscard]] std::int64_t cols() const { return view_.cols; }
  [[nodiscard]] MatrixView<T> view() { return view_; }
  [[nodiscard]] MatrixView<const T> view() const { return view_; }

 private:
  detail::Memory memory_;
  MatrixView<T> view_;
};

template <typename T>
std::vector<std::remove_const_t<T>> to_host(Context& context, Span<T> from) {
  std::vector<std::remove_const_t<T>> host(from.size);
  copy(context, from, Span<std::remove_const_t<T>>{host.data(), from.size});
  return host;
}

template <typename T>
HostMatrix<std::remove_const_t<T>> to_host(Context& context, MatrixView<T> from) {
  auto host = HostMatrix<std::remove_const_t<T>>::zeros(from.rows, from.cols);
  copy(context, from, host.view());
  return host;
}

}  // namespace hopvec
