#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/distributed/job.hpp"

namespace hopvec {

/// A graph's rows, of which each rank computes a run. A rank holds only its own rows of every
/// matrix, but for the few rooms here, in which it borrows the others' to read them.
class SplitRows {
 public:
  static constexpr int kRooms = 4;

  /// Runs with about the same work. Null if some rank would have no row.
  static std::shared_ptr<SplitRows> of(Job& job, CsrView rows);
  SplitRows(Job& job, std::vector<std::int64_t> starts) : job_(job), starts_(std::move(starts)) {}

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] Share own() const { return rows_of(job_.rank()); }
  [[nodiscard]] std::int64_t all() const { return starts_.back(); }

  /// Packed, with all the rows. It lasts until that room is next used.
  template <typename T = float>
  MatrixView<T> room(Context& context, std::int64_t cols, int number = 0) {
    return {reinterpret_cast<T*>(reserve(context, rooms_[number], all() * cols * sizeof(T))), all(),
            cols, cols, context.device()};
  }

  /// Fills in the other ranks' rows of a packed matrix, on the host or the context's device.
  void complete(Context& context, detail::Bytes matrix) const;
  /// Every rank's rows, in a room.
  template <typename T>
  MatrixView<const T> gather(Context& context, MatrixView<const T> own_rows, int number = 0) {
    const MatrixView<T> whole = room<T>(context, own_rows.cols, number);
    copy(context, own_rows, own().of(whole));
    complete(context, detail::bytes_of<std::byte>(whole));
    return whole;
  }

  /// Adds up this rank's rows of every rank's packed `terms`, in place, in a fixed order.
  MatrixView<const float> sum_own(Context& context, MatrixView<float> terms);

 private:
  [[nodiscard]] Share rows_of(int rank) const {
    return {starts_[rank], starts_[rank + 1] - starts_[rank]};
  }
  static std::byte* reserve(Context& context, Buffer<std::byte>& room, std::int64_t bytes);

  Job& job_;
  std::vector<std::int64_t> starts_;
  std::array<Buffer<std::byte>, kRooms> rooms_;
  Buffer<std::byte> arrivals_;
};

}  // namespace hopvec
