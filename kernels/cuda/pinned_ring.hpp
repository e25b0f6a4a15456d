// Large copies between the host and a device. The driver moves pageable memory on one thread, at a
// sixth of the bus's speed, and pinning a whole array takes longer still. So an array goes in
// pieces through a few pinned slots, which the host's threads fill or drain while the others are in
// flight.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cuda/runtime.hpp"

namespace hopvec::kernels::cuda {

/// Its device must be current. Nothing is in flight when a call returns or throws.
class PinnedRing {
 public:
  static constexpr int kSlots = 4;
  static constexpr std::int64_t kSlotBytes = 4 << 20;
  /// A smaller copy is left to the driver.
  static constexpr std::int64_t kLeastBytes = 1 << 20;
  /// Pinning the slots costs what they save on this much, so it waits until as much is to move.
  static constexpr std::int64_t kBreakEvenBytes = 64 << 20;

  /// 0 threads takes OpenMP's default.
  explicit PinnedRing(int threads);

  /// From the host to the device or back, through the slots if that pays.
  void copy(MatrixView<const std::byte> from, MatrixView<std::byte> to, cudaStream_t stream);

  [[nodiscard]] bool opens_to_read(MatrixView<const std::byte> from);
  /// As Backend::read_rows, after opens_to_read has agreed. Each block is a slot.
  void read_rows(MatrixView<const std::byte> from, const TakeRows& take, cudaStream_t stream);

 private:
  struct FreePinned {
    void operator()(std::byte* memory) const { cudaFreeHost(memory); }
  };

  /// Whether a copy should use the slots, which it then pins.
  [[nodiscard]] bool opens_for(std::int64_t bytes);
  /// A host may refuse, and that must not cost a job its result.
  [[nodiscard]] bool pin();
  /// The slot of the piece with this number, in that piece's shape.
  [[nodiscard]] MatrixView<std::byte> slot(std::int64_t piece,
                                           MatrixView<const std::byte> shape) const;
  void send(std::int64_t piece, MatrixView<const std::byte> from, MatrixView<std::byte> to,
            cudaStream_t stream);
  void await(std::int64_t piece);

  void upload(MatrixView<const std::byte> from, MatrixView<std::byte> to, cudaStream_t stream);
  /// Gives `take` each piece's number and its slot.
  template <typename Take>
  void download(MatrixView<const std::byte> from, const Take& take, cudaStream_t stream);

  int threads_;
  std::int64_t bypassed_bytes_ = 0;  ///< In copies that were large enough for the slots.
  std::unique_ptr<std::byte, FreePinned> slots_;
  std::array<Owned<cudaEvent_t>, kSlots> moved_;
};

}  // namespace hopvec::kernels::cuda
