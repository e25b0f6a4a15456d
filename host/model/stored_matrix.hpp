// The matrices that layers read, which Precision::Bf16 keeps in half the bytes.
#pragma once

#include <cstdint>
#include <variant>

#include "hopvec/buffer.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"

namespace hopvec {

using StoredMatrix = std::variant<Matrix<>, Matrix<Bf16>>;

inline bool stores_bf16(const Context& context) {
  return backend_of(context).options().precision == Precision::Bf16;
}

inline StoredMatrix stored_matrix(Context& context, std::int64_t rows, std::int64_t cols,
                                  bool bf16) {
  if (bf16) return Matrix<Bf16>(context, rows, cols);
  return Matrix<>(context, rows, cols);
}

inline StoredView view_of(const StoredMatrix& matrix) {
  return std::visit([](const auto& typed) -> StoredView { return typed.view(); }, matrix);
}

inline std::int64_t row_count(const StoredView& view) {
  return std::visit([](auto typed) { return typed.rows; }, view);
}

inline std::int64_t col_count(const StoredView& view) {
  return std::visit([](auto typed) { return typed.cols; }, view);
}

}  // namespace hopvec
