#include "kernels/cpu/gather.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gather.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

// The columns whose running results stay in registers while a row's entries are read.
template <class D, int kCount>
struct Block {
  using Tag = D;
  static constexpr int kVectors = kCount;
  static constexpr int kLanes = static_cast<int>(hn::MaxLanes(D()));

  std::int64_t first;
  std::int64_t last_vector;  // Where it starts, from `first`.

  [[nodiscard]] HWY_INLINE std::int64_t at(int vector) const {
    return vector + 1 < kCount ? vector * kLanes : last_vector;
  }

  template <typename T>
  HWY_INLINE void prefetch(const T* row, bool ragged) const {
    constexpr int kLine = kCacheLine / sizeof(T);
#pragma GCC unroll 16
    for (int col = 0; col < kCount * kLanes; col += kLine) prefetch_line(row + col);
    if (ragged) prefetch_line(row + last_vector + kLanes - 1);
  }
};

struct Entry {
  NodeId column;
  std::int64_t number;    // In the matrix as it was given.
  std::int32_t position;  // In its row.
};

template <class B>
struct Sum {
  static constexpr int kMostVectors = 8;
  using D = typename B::Tag;
  hn::Vec<D> value[B::kVectors];

  HWY_INLINE Sum() {
#pragma GCC unroll 16
    for (auto& sum : value) sum = hn::Zero(D());
  }
  template <typename T>
  HWY_INLINE void take(const Gather& /*gather*/, B block, const T* row, hn::Vec<D> weight,
                       Entry /*entry*/) {
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      value[v] = hn::MulAdd(load_floats(D(), row + block.at(v)), weight, value[v]);
    }
  }
  HWY_INLINE void finish(const Gather& gather, B /*block*/, std::int64_t /*row*/,
                         std::int64_t length) {
    if (gather.reduction != Reduction::Mean) return;
    const auto share = hn::Set(D(), 1 / static_cast<float>(std::max<std::int64_t>(length, 1)));
#pragma GCC unroll 16
    for (auto& sum : value) sum = hn::Mul(sum, share);
  }
};

template <class B>
struct SumOfWinners : Sum<B> {
  static constexpr int kMostVectors = 4;
  using D = typename B::Tag;

  HWY_INLINE SumOfWinners() {}  // A defaulted one would not be compiled for this target.
  HWY_INLINE void take(const Gather& gather, B block, const float* row, hn::Vec<D> weight,
                       Entry entry) {
    constexpr hn::RebindToSigned<D> di;
    const auto position = hn::Set(di, gather.positions[entry.number]);
    const std::int32_t* winners = gather.winners.row(entry.column) + block.first;
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      const auto won = hn::RebindMask(D(), hn::Eq(hn::LoadU(di, winners + block.at(v)), position));
      const auto gradient = hn::IfThenElseZero(won, hn::LoadU(D(), row + block.at(v)));
      this->value[v] = hn::MulAdd(gradient, weight, this->value[v]);
    }
  }
};

template <class B>
struct Maximum {
  static constexpr int kMostVectors = 4;
  using D = typename B::Tag;
  using DI = hn::RebindToSigned<D>;
  hn::Vec<D> value[B::kVectors];
  hn::Vec<DI> where[B::kVectors];

  HWY_INLINE Maximum() {
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      value[v] = hn::Set(D(), -std::numeric_limits<float>::infinity());
      where[v] = hn::Zero(DI());
    }
  }
  template <typename T>
  HWY_INLINE void take(const Gather& /*gather*/, B block, const T* row, hn::Vec<D> weight,
                       Entry entry) {
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      const auto term = hn::Mul(load_floats(D(), row + block.at(v)), weight);
      const auto wins = hn::AndNot(hn::Le(term, value[v]), hn::Eq(value[v], value[v]));  // beats()
      value[v] = hn::IfThenElse(wins, term, value[v]);
      where[v] =
          hn::IfThenElse(hn::RebindMask(DI(), wins), hn::Set(DI(), entry.position), where[v]);
    }
  }
  HWY_INLINE void finish(const Gather& gather, B block, std::int64_t row, std::int64_t length) {
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      if (length == 0) {
        value[v] = hn::Zero(D());
        where[v] = hn::Set(DI(), kNoPosition);
      }
      if (gather.argmax.empty()) continue;
      hn::StoreU(where[v], DI(), gather.argmax_row(row) + block.first + block.at(v));
    }
  }
};

template <class B, class V>
HWY_INLINE void store(B block, V (&value)[B::kVectors], float* out, bool accumulate, bool stream) {
  constexpr typename B::Tag d;
  if (accumulate) {
    // Every load comes before the first store, because vectors may overlap.
#pragma GCC unroll 16
    for (int v = 0; v < B::kVectors; ++v) {
      value[v] = hn::Add(value[v], hn::LoadU(d, out + block.at(v)));
    }
  }
#pragma GCC unroll 16
  for (int v = 0; v < B::kVectors; ++v) store_floats(d, value[v], out + block.at(v), stream);
}

// Rows in another order leave the processor no way to foresee where their values and results are.
HWY_INLINE void prefetch_for_row(const Gather& gather, std::int64_t row, bool reads_out) {
  constexpr std::int64_t kMostValues = 4 * kLineFloats;
  const std::int64_t first = gather.csr.offsets[row] + gather.shifts[row];
  const std::int64_t count =
      std::min(gather.csr.offsets[row + 1] - gather.csr.offsets[row], kMostValues);
  if (gather.csr.weights != nullptr) prefetch_span(gather.csr.weights + first, count);
  if (gather.positions != nullptr) prefetch_span(gather.positions + first, count);
  if (reads_out) prefetch_span(gather.out_row(row), gather.out.cols);
  if (!gather.argmax.empty()) prefetch_span(gather.argmax_row(row), gather.argmax.cols);
}

template <template <class> class Reducer, class B, typename T>
HWY_NOINLINE void reduce_blocks(const Gather& shared, MatrixView<const T> x, B leading,
                                std::int64_t last_column) {
  constexpr int kAhead = std::min(kLinesAhead / B::kVectors, kIndexPadding);
  static constexpr float kOne = 1;
  const Gather gather = shared;  // No store can change a copy, so its fields stay in registers.
  const CsrView& csr = gather.csr;
  // An unweighted matrix reads one weight over and over, which costs less than a branch.
  const float* weights = csr.weights == nullptr ? &kOne : csr.weights;
  const std::int64_t weight_mask = csr.weights == nullptr ? 0 : -1;
  const bool prefetch = worth_prefetching(x);
  const bool stream = gather.stream && !gather.accumulate && has_whole_lines(gather.out);
  const bool adds_nothing = gather.accumulate && gather.argmax.empty();  // For an empty row.
  const std::int64_t width = leading.last_vector + B::kLanes;
  const bool ragged = !has_whole_lines(x) || (leading.first | width) * sizeof(T) % kCacheLine != 0;

  for (std::int64_t row = 0; row < gather.out.rows; ++row) {
    const std::int64_t first = csr.offsets[row];
    const std::int64_t end = csr.offsets[row + 1];
    std::int64_t shift = 0;
    if (gather.shifts != nullptr) {
      shift = gather.shifts[row];
      if (row + kRowsAhead < gather.out.rows) prefetch_for_row(gather, row + kRowsAhead, !stream);
    }
    if (first == end && adds_nothing) continue;
    float* const out = gather.out_row(row);
    // A row is finished before the next starts, so that memory is read and written in order.
    for (B block = leading; block.first < last_column; block.first += width) {
      const T* const columns = x.data + block.first;
      Reducer<B> reducer;
      for (std::int64_t entry = first; entry < end; ++entry) {
        if (prefetch) {
          const NodeId soon = csr.indices[entry + kAhead];
          block.prefetch(columns + soon * x.stride, ragged);
          if constexpr (std::is_same_v<Reducer<B>, SumOfWinners<B>>) {
            block.prefetch(gather.winners.row(soon) + block.first, true);
          }
        }
        const Entry taken{csr.indices[entry], entry + shift,
                          static_cast<std::int32_t>(entry - first)};
        reducer.take(gather, block, columns + taken.column * x.stride,
                     hn::Set(typename B::Tag(), weights[taken.number & weight_mask]), taken);
      }
      reducer.finish(gather, block, row, end - first);
      store(block, reducer.value, out + block.first, gather.accumulate, stream);
    }
  }
}

// Reduces `count` blocks of `width` columns, with the fewest vectors that cover one.
template <template <class> class Reducer, class D, int kVectors, typename T>
void reduce_columns(const Gather& gather, MatrixView<const T> x, std::int64_t first,
                    std::int64_t width, std::int64_t count) {
  using B = Block<D, kVectors>;
  if constexpr (kVectors > 1) {
    if (width <= (kVectors - 1) * B::kLanes) {
      return reduce_columns<Reducer, D, kVectors - 1>(gather, x, first, width, count);
    }
  }
  reduce_blocks<Reducer>(gather, x, B{first, width - B::kLanes}, first + count * width);
}

template <template <class> class Reducer, int kLanes, typename T>
void reduce_narrow(const Gather& gather, MatrixView<const T> x) {
  if constexpr (kLanes > 1) {
    if (x.cols < kLanes) return reduce_narrow<Reducer, kLanes / 2>(gather, x);
  }
  reduce_columns<Reducer, hn::CappedTag<float, kLanes>, std::min(kLanes, 2)>(gather, x, 0, x.cols,
                                                                             1);
}

template <template <class> class Reducer, typename T>
void reduce(const Gather& gather, MatrixView<const T> x) {
  constexpr int kMostVectors = Reducer<Block<Floats, 1>>::kMostVectors;
  if constexpr (kFloatLanes > 1) {
    if (x.cols < kFloatLanes) return reduce_narrow<Reducer, kFloatLanes / 2>(gather, x);
  }
  // Blocks of nearly equal size, so that the last vector overlaps only its own block.
  const auto width_from = [&](std::int64_t first) {
    const std::int64_t vectors = ceil_div(x.cols - first, kFloatLanes);
    const std::int64_t taken = ceil_div(vectors, ceil_div(vectors, kMostVectors));
    return std::min(taken * kFloatLanes, x.cols - first);
  };
  for (std::int64_t first = 0; first < x.cols;) {
    const std::int64_t width = width_from(first);
    std::int64_t count = 1;
    while (first + count * width < x.cols && width_from(first + count * width) == width) ++count;
    reduce_columns<Reducer, Floats, kMostVectors>(gather, x, first, width, count);
    first += count * width;
  }
}

}  // namespace

void run_gather(const Gather& gather) {
  if (gather.positions != nullptr) {
    reduce<SumOfWinners>(gather, std::get<MatrixView<const float>>(gather.x));
  } else if (gather.reduction == Reduction::Max) {
    std::visit([&](auto x) { reduce<Maximum>(gather, x); }, gather.x);
  } else {
    std::visit([&](auto x) { reduce<Sum>(gather, x); }, gather.x);
  }
  if (gather.stream) hwy::FlushStream();
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(run_gather);

void run(const Gather& gather) {
  if (gather.out.rows > 0) HWY_DYNAMIC_DISPATCH(run_gather)(gather);
}

}  // namespace hopvec::kernels::cpu
#endif
