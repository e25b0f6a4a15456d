// One pass of skip-gram over a piece, on one block's tensor cores. With U the piece's 80
// embeddings, and V its 80 contexts and the pass's 48 negatives:
//
//   P = weights * (labels - sigmoid(U V^T)),   U += rate * P V,   V += rate * P^T U.
//
// Every row is read once into shared memory, as bf16. Warp w owns a band of 16 positions: it scores
// them against the three bands of contexts around them and the negatives, keeps P in registers, and
// steps them. After one barrier it steps context band w and a share of the negatives. Sums are in
// fp32, and go from the accumulators straight to the fp32 tables with atomics.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/skipgram_pieces.hpp"
#include "kernels/cuda/row_quads.cuh"
#include "kernels/cuda/skipgram_terms.cuh"

namespace hopvec::kernels::cuda {

inline constexpr int kPieceWarps = kPiecePositions / kBandRows;
inline constexpr int kPieceThreads = kPieceWarps * kWarpSize;

/// A piece's rows are its embeddings, then its contexts, then its negatives.
inline constexpr int kFirstContext = kPiecePositions;
inline constexpr int kFirstNegative = 2 * kPiecePositions;
inline constexpr int kPieceRows = kFirstNegative + kPassNegatives;

/// A warp's targets are the bands of contexts before, at and after its own, then the negatives.
inline constexpr int kNearBands = 3;
inline constexpr int kTargetBands = kNearBands + kPassNegatives / kBandRows;

/// What a position is pulled by.
struct alignas(16) PositionTerms {
  Partners partners;
  float negative_weight;  ///< Of each draw.
};

/// A block's shared memory. The padding keeps the rows of an 8 x 8 matrix in different banks.
template <int kWidth>
struct PieceSpace {
  static constexpr int kPitch = kWidth + 8;

  Bf16 rows[kPieceRows][kPitch];
  Bf16 pulls[kPiecePositions][kTargetBands * kBandRows + 8];
  PositionTerms terms[kPiecePositions];
  float* homes[kPieceRows];                  ///< In the tables. An unused row has a row of zeros.
  NodeId nodes[kPieceRows - kFirstContext];  ///< Of the contexts and the negatives.
  float rates[kPieceRows];                   ///< A row of rate 0 is not stepped.
  /// Each thread's sums so far, for which it has no register to spare.
  double loss[kPieceThreads];
  double pairs[kPieceThreads];
};

/// The tables are at most kWidth wide. The whole block calls each function.
template <int kWidth, bool kAligned>
class BlockPass {
 public:
  using Space = PieceSpace<kWidth>;

  __device__ __forceinline__ BlockPass(const SkipGramArgs& args, Space& space)
      : args_(args), space_(space) {}

  /// Reads the rows from `first_row` on.
  __device__ __forceinline__ void read_rows(int first_row) const {
    // Four even rounds at width 128, and several times the bytes in flight that DRAM needs.
    constexpr int kInFlight = 11;
    constexpr int kRowsAtOnce = kPieceThreads / kRowLanes;
    const int lane = threadIdx.x % kRowLanes;
#pragma unroll 1
    for (int column = 0; column < kWidth; column += 4 * kRowLanes) {
      const Quad<kAligned> quad(column, lane, kRowLanes, args_.embeddings.cols);
#pragma unroll 1
      for (int first = first_row + threadIdx.x / kRowLanes; first < kPieceRows;
           first += kInFlight * kRowsAtOnce) {
        const float* homes[kInFlight];
        float4 values[kInFlight];
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          homes[k] = space_.homes[min(first + k * kRowsAtOnce, kPieceRows - 1)];
        }
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          values[k] = first + k * kRowsAtOnce < kPieceRows ? quad.load_racy(homes[k]) : float4{};
        }
#pragma unroll
        for (int k = 0; k < kInFlight; ++k) {
          const int row = first + k * kRowsAtOnce;
          if (row < kPieceRows) store_quad(space_.rows[row] + column, lane, values[k]);
        }
      }
    }
  }

  /// The pass has `draws` negatives, a whole number of bands. Leaves P in shared memory, and
  /// returns this lane's part of the loss.
  __device__ __forceinline__ float step_embeddings(int draws) const {
    // A band past an end of the piece repeats its neighbour, and weighs nothing.
    const Bf16* targets[kTargetBands];
#pragma unroll
    for (int t = 0; t < kTargetBands; ++t) {
      targets[t] = space_.rows[t < kNearBands ? kFirstContext + band_start(warp() + t - 1)
                                              : kFirstNegative + kBandRows * (t - kNearBands)];
    }
    float scores[kTargetBands][2][4] = {};
#pragma unroll
    for (int column = 0; column < kWidth; column += kBandRows) {
      Fragment own;
      load_matrices<false>(own, lane_row(space_.rows[kBandRows * warp()], column));
#pragma unroll
      for (int t = 0; t < kTargetBands; ++t) {
        Fragment other;
        load_matrices<false>(other, lane_row(targets[t], column));
        mma_bf16(scores[t][0], own, other[0], other[2]);
        mma_bf16(scores[t][1], own, other[1], other[3]);
      }
    }
    Fragment pulls[kTargetBands];
    const float loss = weigh(scores, draws, pulls);
    step_band(pulls, targets, kBandRows * warp());
    return loss;
  }

  __device__ __forceinline__ void step_contexts() const {
    Fragment pulls[kNearBands] = {};
    const Bf16* sources[kNearBands];
#pragma unroll
    for (int t = 0; t < kNearBands; ++t) {
      const int other = warp() + 1 - t;
      sources[t] = space_.rows[band_start(other)];
      if (in_range(other, kPieceWarps)) load_transposed_pulls(pulls[t], other, t);
    }
    step_band(pulls, sources, kFirstContext + kBandRows * warp());
  }

  /// A warp takes 16 columns of one band at a time.
  __device__ __forceinline__ void step_negatives(int draws) const {
    constexpr int kColumnBands = kWidth / kBandRows;
#pragma unroll 1
    for (int task = warp(); task < draws / kBandRows * kColumnBands; task += kPieceWarps) {
      const int band = task / kColumnBands;
      const int column = task % kColumnBands * kBandRows;
      if (column >= width()) continue;
      Fragment pulls[kPieceWarps];
      const Bf16* sources[kPieceWarps];
#pragma unroll
      for (int w = 0; w < kPieceWarps; ++w) {
        load_transposed_pulls(pulls[w], w, kNearBands + band);
        sources[w] = space_.rows[kBandRows * w];
      }
      add(multiply(pulls, sources, column), lane_targets(kFirstNegative + kBandRows * band),
          column);
    }
  }

 private:
  using Fragment = std::uint32_t[4];

  /// The lanes that read one row.
  static constexpr int kRowLanes = std::min(kWidth / 4, kWarpSize);

  /// The accumulators of 16 rows and 16 columns.
  struct Sums {
    float left[4];
    float right[4];
  };

  struct Target {
    float* home;
    float rate;
  };

  /// Where a lane's accumulators go: rows g and g + 8 of a band. Without kAligned, each of those is
  /// replaced by the pair of rows that it is in, of which add_in_sectors says more.
  struct Targets {
    Target rows[2][kAligned ? 1 : 2];
  };

  static __device__ __forceinline__ int lane() {
    return threadIdx.x % kWarpSize;
  }
  static __device__ __forceinline__ int warp() {
    return threadIdx.x / kWarpSize;
  }
  [[nodiscard]] __device__ __forceinline__ int width() const {
    return static_cast<int>(args_.embeddings.cols);
  }

  static __device__ __forceinline__ int band_start(int band) {
    return kBandRows * min(max(band, 0), kPieceWarps - 1);
  }

  /// This lane's address for load_matrices of 16 rows and 16 columns.
  static __device__ __forceinline__ const Bf16* lane_row(const Bf16* first_row, int column) {
    return first_row + lane() % 16 * Space::kPitch + column + lane() / 16 * 8;
  }

  /// Aligned rows' columns are stored in the order that leaves four adjacent ones in each lane's
  /// accumulators, and other rows' in their own order.
  static __device__ __forceinline__ void store_quad(Bf16* slice, int lane, float4 quad) {
    const std::uint32_t low = pack_bf16(quad.x, quad.y);
    const std::uint32_t high = pack_bf16(quad.z, quad.w);
    if constexpr (kAligned) {
      std::uint32_t* words = reinterpret_cast<std::uint32_t*>(slice) + lane / 4 * 8 + lane % 4;
      words[0] = low;
      words[4] = high;
    } else {
      const std::uint32_t values[] = {low, low >> 16, high, high >> 16};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        slice[lane + i * kRowLanes].bits = static_cast<std::uint16_t>(values[i]);
      }
    }
  }

  /// Turns scores into P, whose accumulators are laid out as the next product's left operand is.
  __device__ __forceinline__ float weigh(const float (&scores)[kTargetBands][2][4], int draws,
                                         Fragment (&pulls)[kTargetBands]) const {
    const auto window = static_cast<float>(args_.options.window);
    const float per_offset = __fdividef(1, window);
    float loss = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int position = kBandRows * warp() + lane() / 4 + 8 * half;
      const PositionTerms terms = space_.terms[position];
#pragma unroll
      for (int t = 0; t < kTargetBands; ++t) {
        const float negative = kBandRows * (t - kNearBands) < draws ? terms.negative_weight : 0;
#pragma unroll
        for (int side = 0; side < 2; ++side) {
          const int target = kBandRows * t + 8 * side + lane() % 4 * 2;
          float pull[2];
#pragma unroll
          for (int i = 0; i < 2; ++i) {
            const int other = kBandRows * (warp() - 1) + target + i;
            const bool paired = (other >= terms.partners.first) & (other <= terms.partners.last) &
                                (other != position);
            const float apart = fabsf(static_cast<float>(other - position));
            const float pair = paired ? (window + 1 - apart) * per_offset : 0;
            pull[i] = term_pull(t < kNearBands, t < kNearBands ? pair : negative,
                                scores[t][side][2 * half + i], loss);
          }
          std::uint32_t& word = pulls[t][2 * side + half];
          word = pack_bf16(pull[0], pull[1]);
          *reinterpret_cast<std::uint32_t*>(&space_.pulls[position][target]) = word;
        }
      }
    }
    return loss;
  }

  __device__ __forceinline__ void load_transposed_pulls(Fragment& pulls, int of_warp,
                                                        int band) const {
    load_matrices<true>(pulls, &space_.pulls[kBandRows * of_warp + lane() % 8 + lane() / 16 * 8]
                                            [kBandRows * band + lane() / 8 % 2 * 8]);
  }

  [[nodiscard]] __device__ __forceinline__ Targets lane_targets(int first_row) const {
    Targets targets;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = first_row + lane() / 4 + 8 * half;
#pragma unroll
      for (int i = 0; i < (kAligned ? 1 : 2); ++i) {
        const int at = kAligned ? row : (row & ~1) + i;
        targets.rows[half][i] = {in_global_memory(space_.homes[at]), space_.rates[at]};
      }
    }
    return targets;
  }

  template <int kBands>
  __device__ __forceinline__ void step_band(const Fragment (&pulls)[kBands],
                                            const Bf16* const (&sources)[kBands],
                                            int first_row) const {
    const Targets targets = lane_targets(first_row);
    // Two at a time, so that one's products overlap the other's.
#pragma unroll 1
    for (int column = 0; column < width(); column += 2 * kBandRows) {
      Sums sums[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) sums[i] = multiply(pulls, sources, column + i * kBandRows);
#pragma unroll
      for (int i = 0; i < 2; ++i) add(sums[i], targets, column + i * kBandRows);
    }
  }

  /// 16 columns of the sum over k of pulls[k] times the band of rows from sources[k] on.
  template <int kBands>
  static __device__ __forceinline__ Sums multiply(const Fragment (&pulls)[kBands],
                                                  const Bf16* const (&sources)[kBands],
                                                  int column) {
    Sums sums = {};
#pragma unroll
    for (int k = 0; k < kBands; ++k) {
      Fragment rows;
      load_matrices<true>(rows, lane_row(sources[k], column));
      mma_bf16(sums.left, pulls[k], rows[0], rows[1]);
      mma_bf16(sums.right, pulls[k], rows[2], rows[3]);
    }
    return sums;
  }

  __device__ __forceinline__ void add(const Sums& sums, const Targets& targets, int column) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float4 sum{sums.left[2 * half], sums.left[2 * half + 1], sums.right[2 * half],
                       sums.right[2 * half + 1]};
      if constexpr (kAligned) {
        const auto& [home, rate] = targets.rows[half][0];
        const float4 step{rate * sum.x, rate * sum.y, rate * sum.z, rate * sum.w};
        const int first = column + 4 * (lane() % 4);
        if (rate > 0 && first < width()) atomic_add_4(home + first, step);
      } else {
        add_in_sectors(targets.rows[half], column, sum.x, sum.y);
        add_in_sectors(targets.rows[half], column + 8, sum.z, sum.w);
      }
    }
  }

  /// Four lanes hold a row's eight columns, of which one instruction adds only half. So the lanes
  /// of two rows swap halves, and together add the upper row's sector and then the lower row's.
  __device__ __forceinline__ void add_in_sectors(const Target* rows, int first, float even,
                                                 float odd) const {
    const bool lower = (lane() & 4) != 0;
    const float swapped = __shfl_xor_sync(kAllLanes, lower ? even : odd, 4);
    const int column = first + lane() % 4 * 2 + (lower ? 1 : 0);
    const auto add_to = [&](const Target& row, float sum) {
      if (row.rate > 0 && column < width()) atomicAdd(row.home + column, row.rate * sum);
    };
    add_to(rows[0], lower ? swapped : even);
    add_to(rows[1], lower ? odd : swapped);
  }

  const SkipGramArgs& args_;
  Space& space_;
};

}  // namespace hopvec::kernels::cuda
