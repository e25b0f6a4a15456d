// Trivially copyable views of memory that someone else owns. An optional argument is left out by
// passing a default-constructed view.
#pragma once

#include <cstdint>
#include <type_traits>

#include "hopvec/export.h"

namespace hopvec {

using NodeId = std::int32_t;

/// Pads a walk after a dead end, and marks a pair or row to skip.
inline constexpr NodeId kNoNode = -1;

/// The upper half of a float: a storage format only, as all arithmetic is in fp32.
struct Bf16 {
  std::uint16_t bits;
};

enum class DeviceKind { Cpu, Cuda };

struct Device {
  DeviceKind kind = DeviceKind::Cpu;
  int index = 0;

  friend bool operator==(const Device&, const Device&) = default;
};

template <typename T>
struct Span {
  T* data = nullptr;
  std::int64_t size = 0;
  Device device = {};

  [[nodiscard]] constexpr bool empty() const { return size == 0; }
  [[nodiscard]] constexpr Span subspan(std::int64_t first, std::int64_t count) const {
    return {data + first, count, device};
  }

  template <typename U, typename = std::enable_if_t<std::is_same_v<U, const T>>>
  constexpr operator Span<U>() const {
    return {data, size, device};
  }
};

/// Row-major; `stride` counts the elements from one row's start to the next.
template <typename T>
struct MatrixView {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t stride = 0;
  Device device = {};

  [[nodiscard]] constexpr bool empty() const { return rows == 0 || cols == 0; }
  [[nodiscard]] constexpr T* row(std::int64_t index) const { return data + index * stride; }
  [[nodiscard]] constexpr MatrixView row_block(std::int64_t first, std::int64_t count) const {
    return {row(first), count, cols, stride, device};
  }
  [[nodiscard]] constexpr MatrixView col_block(std::int64_t first, std::int64_t count) const {
    return {data + first, rows, count, stride, device};
  }

  template <typename U, typename = std::enable_if_t<std::is_same_v<U, const T>>>
  constexpr operator MatrixView<U>() const {
    return {data, rows, cols, stride, device};
  }
};

/// Views a span as `rows` packed rows of `cols` elements.
template <typename T>
constexpr MatrixView<T> as_matrix(Span<T> span, std::int64_t rows, std::int64_t cols) {
  return {span.data, rows, cols, cols, span.device};
}

/// Compressed sparse rows, possibly rectangular. Row r holds the entries offsets[r] to
/// offsets[r + 1]. Rows may be unsorted and may repeat a column.
struct CsrView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  const std::int64_t* offsets = nullptr;
  const NodeId* indices = nullptr;
  const float* weights = nullptr;  ///< Null means that every entry weighs 1.
  Device device = {};
};

}  // namespace hopvec
