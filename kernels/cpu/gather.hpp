// The inner loop of aggregation on the CPU, by one thread.
#pragma once

#include <cstdint>

#include "kernels/common/aggregate.hpp"

namespace hopvec::kernels::cpu {

/// Reduces a run of consecutive rows. Its vectors never need a mask: a row's last vector overlaps
/// the one before it, and a row narrower than one vector takes narrower vectors.
struct Gather {
  CsrView csr;  ///< Its offsets start at the run's first row.
  Reduction reduction = Reduction::Sum;
  Features x;
  MatrixView<float> out;            ///< The run's rows.
  MatrixView<std::int32_t> argmax;  ///< Optional; the run's rows.
  bool accumulate = false;
  bool stream = false;  ///< Write `out` past the caches, if it is aligned.

  /// For the backward pass of a maximum, a sum over the entries that won: see MaxBackwardArgs.
  const std::int32_t* positions = nullptr;
  MatrixView<const std::int32_t> winners;

  /// For rows in another order: see OrderedRows. Where a matrix has ids, the run's i-th row is its
  /// row ids[i], and its `rows` is still the length of the run.
  const NodeId* out_ids = nullptr;
  const NodeId* argmax_ids = nullptr;
  const std::int64_t* shifts = nullptr;

  [[nodiscard]] float* out_row(std::int64_t row) const {
    return out.row(out_ids == nullptr ? row : out_ids[row]);
  }
  [[nodiscard]] std::int32_t* argmax_row(std::int64_t row) const {
    return argmax.row(argmax_ids == nullptr ? row : argmax_ids[row]);
  }

  /// Some of the run's rows.
  [[nodiscard]] Gather rows(std::int64_t first, std::int64_t count) const {
    Gather part = *this;
    part.csr.offsets += first;
    if (shifts != nullptr) part.shifts += first;
    narrow(part.out, part.out_ids, first, count);
    if (!argmax.empty()) narrow(part.argmax, part.argmax_ids, first, count);
    return part;
  }

 private:
  template <typename T>
  static void narrow(MatrixView<T>& matrix, const NodeId*& ids, std::int64_t first,
                     std::int64_t count) {
    matrix = matrix.row_block(ids == nullptr ? first : 0, count);
    if (ids != nullptr) ids += first;
  }
};

void run(const Gather& gather);

/// Whether rows read at random from a matrix this large are likely to miss a core's own caches.
template <typename T>
bool worth_prefetching(MatrixView<T> matrix) {
  constexpr std::int64_t kCoreCacheBytes = 256 << 10;
  return matrix.rows * matrix.cols * static_cast<std::int64_t>(sizeof(T)) > kCoreCacheBytes;
}

/// Whether a result this large would leave the caches before anything reads it.
inline bool worth_streaming(MatrixView<const float> result) {
  constexpr std::int64_t kSharedCacheFloats = 4 << 20;
  return result.rows * result.cols > kSharedCacheFloats;
}

}  // namespace hopvec::kernels::cpu
