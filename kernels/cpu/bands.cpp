// out[v] = the sum of w * x[u] over the entries (u, w) of row v that lie in bands.
//
// For each slice of x's columns and each band, the threads first copy the band's rows of the slice
// side by side, so that they use every set of the shared cache, and then gather from the copy. A
// row's bands are added in their own order, so the result is deterministic.
#include "kernels/cpu/bands.hpp"

#include <algorithm>

#include "kernels/cpu/gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/bands.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Floats d;

/// One band, and one slice of the columns.
struct Pass {
  Band band;
  const float* weights;  ///< Optional.
  float* packed;
  MatrixView<float> out;
  const std::int64_t* mean_offsets;  ///< Of the whole matrix, for a mean.
  std::int64_t chunk_length;         ///< One chain of sums over a hub would lose precision.
  bool accumulate;
  bool stream;
};

template <typename T>
HWY_INLINE void prefetch_near(const T* first, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kCacheLine / sizeof(T)) __builtin_prefetch(first + i);
  __builtin_prefetch(first + count - 1);
}

/// A short slice is padded with zeros.
template <int kWidth, typename T>
void pack_rows(const Pass pass, const MatrixView<const T> x, std::int64_t first, std::int64_t end) {
  constexpr int kAhead = 24;
  const Span<const NodeId> columns = pass.band.columns;
  for (std::int64_t place = first; place < end; ++place) {
    prefetch_near(x.row(columns.data[std::min(place + kAhead, columns.size - 1)]), x.cols);
    const T* from = x.row(columns.data[place]);
    float* to = pass.packed + place * kWidth;
    if (x.cols == kWidth) {
      for (int c = 0; c < kWidth; c += kFloatLanes) hn::Store(load_floats(d, from + c), d, to + c);
    } else {
      for (int c = 0; c < kWidth; ++c) to[c] = c < x.cols ? to_float(from[c]) : 0;
    }
  }
}

template <int kVectors>
HWY_INLINE void store_sums(const Pass& pass, hn::Vec<Floats> (&sums)[kVectors], float* out) {
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v, out += kFloatLanes) {
    const std::int64_t left = pass.out.cols - v * kFloatLanes;
    if (HWY_LIKELY(left >= kFloatLanes)) {
      if (pass.accumulate) sums[v] = hn::Add(sums[v], hn::LoadU(d, out));
      store_floats(d, sums[v], out, pass.stream);
    } else if (left > 0) {
      const auto inside = hn::FirstN(d, left);
      if (pass.accumulate) sums[v] = hn::Add(sums[v], hn::MaskedLoad(inside, d, out));
      hn::BlendedStore(sums[v], inside, d, out);
    }
  }
}

template <bool kWeighted, int kVectors>
HWY_INLINE void add_entries(const Pass& pass, std::int64_t first, std::int64_t end,
                            hn::Vec<Floats> (&totals)[kVectors]) {
  constexpr int kWidth = kVectors * kFloatLanes;
  constexpr int kAhead = 64 * kLineFloats / kWidth;
  static_assert(kAhead <= kIndexPadding);
  const Band& band = pass.band;
  hn::Vec<Floats> sums[kVectors];
  for (auto& sum : sums) sum = hn::Zero(d);
  for (std::int64_t entry = first; entry < end; ++entry) {
    const float* soon = pass.packed + std::int64_t{band.places[entry + kAhead]} * kWidth;
    for (int c = 0; c < kWidth; c += kLineFloats) __builtin_prefetch(soon + c);
    const float* row = pass.packed + std::int64_t{band.places[entry]} * kWidth;
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const auto term = hn::Load(d, row + v * kFloatLanes);
      sums[v] = kWeighted ? hn::MulAdd(term, hn::Set(d, pass.weights[entry]), sums[v])
                          : hn::Add(term, sums[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v) totals[v] = hn::Add(totals[v], sums[v]);
}

template <int kWidth, bool kWeighted>
void sum_segments(const Pass pass, std::int64_t first, std::int64_t end) {
  for (const Segment* at = pass.band.segments.data + first; first < end; ++first, ++at) {
    const Segment segment = *at;
    if (!pass.stream) prefetch_near(pass.out.row(at[kSegmentPadding].row), pass.out.cols);
    hn::Vec<Floats> sums[kWidth / kFloatLanes];
    for (auto& sum : sums) sum = hn::Zero(d);
    const std::int64_t last = segment.first + segment.length;
    for (std::int64_t entry = segment.first; entry < last; entry += pass.chunk_length) {
      add_entries<kWeighted>(pass, entry, std::min(entry + pass.chunk_length, last), sums);
    }
    if (pass.mean_offsets != nullptr && segment.length > 0) {
      const auto length = pass.mean_offsets[segment.row + 1] - pass.mean_offsets[segment.row];
      for (auto& sum : sums) sum = hn::Mul(sum, hn::Set(d, 1 / static_cast<float>(length)));
    }
    store_sums(pass, sums, pass.out.row(segment.row));
  }
  if (pass.stream) hwy::FlushStream();
}

/// Every thread of the team calls it.
template <int kWidth, typename T>
void run_pass(const Pass& pass, MatrixView<const T> x) {
  constexpr std::int64_t kRun = 512;
  const std::int64_t columns = pass.band.columns.size;
  const std::int64_t segments = pass.band.segments.size;
#pragma omp for schedule(static)
  for (std::int64_t first = 0; first < columns; first += kRun) {
    pack_rows<kWidth>(pass, x, first, std::min(first + kRun, columns));
  }
  const auto sum =
      pass.weights != nullptr ? sum_segments<kWidth, true> : sum_segments<kWidth, false>;
#pragma omp for schedule(dynamic)
  for (std::int64_t first = 0; first < segments; first += kRun) {
    sum(pass, first, std::min(first + kRun, segments));
  }
}

template <typename T>
void sweep(const AggregateArgs& args, MatrixView<const T> x, float* packed) {
  const bool weighted = args.rows.csr.weights != nullptr;
  const bool may_stream = worth_streaming(args.out) && has_whole_lines(args.out);
  for (std::int64_t col = 0; col < x.cols; col += kSliceWidth) {
    const std::int64_t width = std::min(kSliceWidth, x.cols - col);
    bool accumulate = args.accumulate;
    for (const Band& band : args.banded->bands) {
      const Pass pass{band,
                      weighted ? args.banded->rest.csr.weights + band.first_weight : nullptr,
                      packed,
                      args.out.col_block(col, width),
                      args.reduction == Reduction::Mean ? args.rows.csr.offsets : nullptr,
                      args.rows.chunk_length,
                      accumulate,
                      may_stream && !accumulate};
      if (width <= kLineFloats) {
        run_pass<kLineFloats>(pass, x.col_block(col, width));
      } else {
        run_pass<kSliceWidth>(pass, x.col_block(col, width));
      }
      accumulate = true;
    }
  }
}

void sweep_any(const AggregateArgs& args, float* packed) {
  std::visit([&](auto x) { sweep(args, x, packed); }, args.x);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(sweep_any);

void aggregate_bands(Backend& backend, int threads, const AggregateArgs& args) {
  const std::int64_t floats = args.banded->bands.front().columns.size * kSliceWidth;
  auto* packed = reinterpret_cast<float*>(backend.scratch(floats * sizeof(float)));
#pragma omp parallel num_threads(threads)
  HWY_DYNAMIC_DISPATCH(sweep_any)(args, packed);
}

}  // namespace hopvec::kernels::cpu
#endif
