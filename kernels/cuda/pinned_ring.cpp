#include "kernels/cuda/pinned_ring.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels::cuda {
namespace {

/// Cuts a matrix into pieces that fit a slot: blocks of rows, or parts of a row that is too long.
class Pieces {
 public:
  explicit Pieces(MatrixView<const std::byte> whole)
      : cols_(std::min(whole.cols, PinnedRing::kSlotBytes)),
        rows_(PinnedRing::kSlotBytes / cols_),
        across_(ceil_div(whole.cols, cols_)),
        count_(across_ * ceil_div(whole.rows, rows_)) {}

  [[nodiscard]] std::int64_t count() const { return count_; }

  template <typename Byte>
  [[nodiscard]] MatrixView<Byte> of(MatrixView<Byte> whole, std::int64_t piece) const {
    const std::int64_t row = piece / across_ * rows_;
    const std::int64_t col = piece % across_ * cols_;
    return whole.row_block(row, std::min(rows_, whole.rows - row))
        .col_block(col, std::min(cols_, whole.cols - col));
  }

 private:
  std::int64_t cols_;
  std::int64_t rows_;
  std::int64_t across_;
  std::int64_t count_;
};

void copy_on_host(MatrixView<const std::byte> from, MatrixView<std::byte> to, int threads) {
  constexpr std::int64_t kTaskBytes = 64 << 10;
  const std::int64_t bytes = to.rows * to.cols;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (std::int64_t first = 0; first < bytes; first += kTaskBytes) {
    std::int64_t left = std::min(kTaskBytes, bytes - first);
    for (std::int64_t row = first / to.cols, col = first % to.cols; left > 0; ++row, col = 0) {
      const std::int64_t run = std::min(left, to.cols - col);
      std::memcpy(to.row(row) + col, from.row(row) + col, run);
      left -= run;
    }
  }
}

bool is_pageable(const void* host_memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, host_memory), "look up host memory");
  return attributes.type == cudaMemoryTypeUnregistered;
}

template <typename Action>
void run_to_completion(cudaStream_t stream, const Action& action) {
  try {
    action();
  } catch (...) {
    if (cudaStreamSynchronize(stream) != cudaSuccess) cudaGetLastError();
    throw;
  }
  check(cudaStreamSynchronize(stream), "finish a copy and the work before it");
}

}  // namespace

PinnedRing::PinnedRing(int threads) : threads_(threads > 0 ? threads : omp_get_max_threads()) {}

bool PinnedRing::opens_for(std::int64_t bytes) {
  return bytes >= kLeastBytes && (slots_ || (bypassed_bytes_ + bytes >= kBreakEvenBytes && pin()));
}

bool PinnedRing::pin() {
  for (Owned<cudaEvent_t>& owner : moved_) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    owner.reset(event);
  }
  void* memory = nullptr;
  if (cudaHostAlloc(&memory, kSlots * kSlotBytes, cudaHostAllocDefault) != cudaSuccess) {
    cudaGetLastError();
    return false;
  }
  slots_.reset(static_cast<std::byte*>(memory));
  return true;
}

MatrixView<std::byte> PinnedRing::slot(std::int64_t piece,
                                       MatrixView<const std::byte> shape) const {
  return {slots_.get() + piece % kSlots * kSlotBytes, shape.rows, shape.cols, shape.cols};
}

void PinnedRing::send(std::int64_t piece, MatrixView<const std::byte> from,
                      MatrixView<std::byte> to, cudaStream_t stream) {
  queue_copy(from, to, stream);
  check(cudaEventRecord(moved_[piece % kSlots].get(), stream), "record an event");
}

void PinnedRing::await(std::int64_t piece) {
  check(cudaEventSynchronize(moved_[piece % kSlots].get()), "finish a copy and the work before it");
}

void PinnedRing::upload(MatrixView<const std::byte> from, MatrixView<std::byte> to,
                        cudaStream_t stream) {
  const Pieces pieces(from);
  for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
    if (piece >= kSlots) await(piece - kSlots);
    const MatrixView<const std::byte> source = pieces.of(from, piece);
    const MatrixView<std::byte> staged = slot(piece, source);
    copy_on_host(source, staged, threads_);
    send(piece, staged, pieces.of(to, piece), stream);
  }
}

template <typename Take>
void PinnedRing::download(MatrixView<const std::byte> from, const Take& take, cudaStream_t stream) {
  const Pieces pieces(from);
  std::int64_t sent = 0;
  for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
    for (; sent < std::min(piece + kSlots, pieces.count()); ++sent) {
      const MatrixView<const std::byte> source = pieces.of(from, sent);
      send(sent, source, slot(sent, source), stream);
    }
    await(piece);
    take(piece, slot(piece, pieces.of(from, piece)));
  }
}

void PinnedRing::copy(MatrixView<const std::byte> from, MatrixView<std::byte> to,
                      cudaStream_t stream) {
  const std::int64_t bytes = to.rows * to.cols;
  const bool uploading = from.device.kind == DeviceKind::Cpu;
  const bool suits = bytes >= kLeastBytes && is_pageable(uploading ? from.data : to.data);
  run_to_completion(stream, [&] {
    if (!suits || !opens_for(bytes)) {
      if (suits) bypassed_bytes_ += bytes;
      return queue_copy(from, to, stream);
    }
    if (uploading) return upload(from, to, stream);
    const Pieces pieces(to);
    const auto drain = [&](std::int64_t piece, MatrixView<const std::byte> staged) {
      copy_on_host(staged, pieces.of(to, piece), threads_);
    };
    download(from, drain, stream);
  });
}

bool PinnedRing::opens_to_read(MatrixView<const std::byte> from) {
  return from.cols <= kSlotBytes && opens_for(from.rows * from.cols);
}

void PinnedRing::read_rows(MatrixView<const std::byte> from, const TakeRows& take,
                           cudaStream_t stream) {
  const auto hand_over = [&](std::int64_t /*piece*/, MatrixView<const std::byte> staged) {
    take(staged);
  };
  run_to_completion(stream, [&] { download(from, hand_over, stream); });
}

}  // namespace hopvec::kernels::cuda
