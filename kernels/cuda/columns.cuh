// The columns of a row that one thread owns.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/common/aggregate.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels::cuda {

/// Whether every row of a matrix is a whole number of aligned 16-byte vectors. An empty one is.
template <typename T>
bool has_whole_vectors(MatrixView<T> matrix) {
  const auto row_bits = static_cast<std::uintptr_t>(matrix.cols | matrix.stride) * sizeof(T);
  return matrix.empty() || (reinterpret_cast<std::uintptr_t>(matrix.data) | row_bits) % 16 == 0;
}

template <typename T>
void check_fetchable(MatrixView<T> matrix) {
  constexpr std::int64_t kLongestStride = (std::int64_t{1} << 30) - 1;
  if (!matrix.empty() && matrix.stride > kLongestStride) {
    throw Error("CUDA cannot gather rows whose stride is 2^30 elements or more");
  }
}

/// With kAligned, 16 consecutive bytes of a row of T. Otherwise four elements that lie as far apart
/// as the row has threads, so that narrow loads still coalesce and share their index arithmetic.
template <typename T, bool kAligned>
class Columns {
 public:
  using Element = T;
  static constexpr int kCount = kAligned ? 16 / sizeof(T) : 4;

  /// Thread `index` of the `threads` that share the columns from `first`, up to `end`.
  __device__ __forceinline__ Columns(int first, int end, int index, int threads)
      : first_(first + (kAligned ? index * kCount : index)), step_(threads), end_(end) {}

  [[nodiscard]] __device__ __forceinline__ bool empty() const { return first_ >= end_; }
  [[nodiscard]] __device__ __forceinline__ int first() const { return first_; }
  /// Of columns that are not empty.
  [[nodiscard]] __device__ __forceinline__ bool has(int i) const {
    return kAligned || at(i) < end_;
  }

  /// Starts reading a row that no kernel is writing; nothing waits until unpack() needs the bits.
  /// The matrix has passed check_fetchable, so its row's address is one 32 x 32 + 64-bit operation.
  /// With kMarked, `row` may have kHot added.
  template <bool kMarked = false, typename U>
  __device__ __forceinline__ uint4 fetch(const MatrixView<const U>& matrix, NodeId row) const {
    static_assert(kAligned || !kMarked);
    const auto index = static_cast<std::uint32_t>(kMarked ? row & ~kHot : row);
    const auto stride_bytes = static_cast<std::uint32_t>(matrix.stride * sizeof(U));
    const char* own =
        reinterpret_cast<const char*>(matrix.data + first_) + std::uint64_t{index} * stride_bytes;
    if constexpr (kMarked) {
      return load_hot_or_cold(reinterpret_cast<const uint4*>(own), row < 0);
    } else if constexpr (kAligned) {
      return __ldg(reinterpret_cast<const uint4*>(own));
    } else {
      using Bits = std::conditional_t<sizeof(U) == 2, std::uint16_t, std::uint32_t>;
      const auto bits = [&](int i) -> std::uint32_t {
        return has(i) ? __ldg(reinterpret_cast<const Bits*>(own) + i * step_) : 0;
      };
      return {bits(0), bits(1), bits(2), bits(3)};
    }
  }

  static __device__ __forceinline__ std::uint32_t word(const uint4& bits, int i) {
    return i == 0 ? bits.x : i == 1 ? bits.y : i == 2 ? bits.z : bits.w;
  }

  /// Element i of a fetched row of T.
  static __device__ __forceinline__ float unpack(const uint4& bits, int i) {
    if constexpr (sizeof(T) == 4) {
      return __uint_as_float(word(bits, i));
    } else if constexpr (kAligned) {
      const std::uint32_t pair = word(bits, i / 2);
      return __uint_as_float(i % 2 == 0 ? pair << 16 : pair & 0xFFFF0000U);
    } else {
      return __uint_as_float(word(bits, i) << 16);
    }
  }

  /// For any row of 4-byte elements.
  template <typename U>
  __device__ __forceinline__ void load(const U* row, U (&values)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kCount; i += kAligned ? 4 : 1) {
      if constexpr (kAligned) {
        const uint4 bits = *reinterpret_cast<const uint4*>(row + first_ + i);
        memcpy(values + i, &bits, sizeof bits);
      } else {
        values[i] = has(i) ? row[at(i)] : U{};
      }
    }
  }

  template <typename U>
  __device__ __forceinline__ void store(U* row, const U (&values)[kCount]) const {
    write<false>(row, values);
  }

  /// For global results, which should not push gathered rows out of L2. All of a row's threads must
  /// call it. They are consecutive, and start at an even thread unless they start at column 0.
  template <typename U>
  __device__ __forceinline__ void store_result(U* row, const U (&values)[kCount],
                                               bool was_loaded = false) const {
    if constexpr (kCount == 8) {
      const bool odd = threadIdx.x % 2 != 0;
      if (odd ? first_ > 0 : first_ + kCount < end_) {
        return write_in_pairs(row, values, odd, was_loaded);
      }
    }
    write<true>(row, values);
  }

 private:
  template <bool kEvictFirst, typename U>
  __device__ __forceinline__ void write(U* row, const U (&values)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kCount; i += kAligned ? 4 : 1) {
      if constexpr (kAligned) {
        put_four<kEvictFirst>(row + first_ + i, values + i);
      } else if (has(i)) {
        put<kEvictFirst>(row + at(i), values[i]);
      }
    }
  }

  /// Eight results are a sector, of which one instruction writes only half. So two lanes swap
  /// halves, and together write the even lane's sector and then the odd lane's.
  template <typename U>
  __device__ __forceinline__ void write_in_pairs(U* row, const U (&values)[kCount], bool odd,
                                                 bool was_loaded) const {
    const unsigned pair = 3U << (threadIdx.x % kWarpSize & ~1U);
    U of_even[4];
    U of_odd[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const U low = values[i];
      const U high = values[i + 4];
      const U swapped = __shfl_xor_sync(pair, odd ? low : high, 1);
      of_even[i] = odd ? swapped : low;
      of_odd[i] = odd ? high : swapped;
    }
    if (was_loaded) __syncwarp(pair);  // This lane overwrites what the other has read.
    U* const own = row + first_ - (odd ? 4 : 0);
    put_four<true>(own, of_even);
    put_four<true>(own + kCount, of_odd);
  }

  template <bool kEvictFirst, typename U>
  static __device__ __forceinline__ void put_four(U* address, const U* values) {
    uint4 bits;
    memcpy(&bits, values, sizeof bits);
    put<kEvictFirst>(reinterpret_cast<uint4*>(address), bits);
  }

  template <bool kEvictFirst, typename U>
  static __device__ __forceinline__ void put(U* address, U value) {
    if constexpr (kEvictFirst) {
      __stcs(address, value);
    } else {
      *address = value;
    }
  }

  [[nodiscard]] __device__ __forceinline__ int at(int i) const {
    return first_ + i * step_;
  }

  int first_;
  int step_;
  int end_;
};

}  // namespace hopvec::kernels::cuda
