#include "kernels/cpu/candidate_tile.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/candidate_tile.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

// As many sums as leave registers for the operands.
constexpr int kBlockRows = 6;
constexpr int kBlockVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

struct Operands {
  const float* a;
  std::int64_t a_row_stride;
  std::int64_t a_depth_stride;
  MatrixView<const float> b;
  MatrixView<float> out;
  bool accumulate;
};

/// Asks for a few lines at each call.
struct Prefetcher {
  MatrixView<const float> rows;
  std::int64_t lines_each;
  std::int64_t row = 0;
  std::int64_t col = 0;

  HWY_INLINE void operator()() {
    for (std::int64_t line = 0; line < lines_each && row < rows.rows; ++line) {
      prefetch_line(rows.row(row) + col);
      if ((col += kLineFloats) < rows.cols) continue;
      col = 0;
      ++row;
    }
  }
};

/// `out` has whole vectors. Spare rows repeat the last one.
template <int kVectors>
HWY_INLINE void multiply_block(const Operands& of, const float* a, MatrixView<float> out) {
  constexpr Floats d;
  hn::Vec<Floats> sums[kBlockRows * kVectors];
  std::int64_t offsets[kBlockRows];
#pragma GCC unroll 6
  for (int i = 0; i < kBlockRows; ++i) {
    offsets[i] = std::min<std::int64_t>(i, out.rows - 1) * of.a_row_stride;
  }
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(d);
  const std::int64_t a_step = of.a_depth_stride;
  const std::int64_t b_step = of.b.stride;
  const float* const end = of.b.row(of.b.rows);
#pragma GCC unroll 2
  for (const float* b = of.b.data; b != end; b += b_step, a += a_step) {
    hn::Vec<Floats> across[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) across[v] = hn::Load(d, b + v * kFloatLanes);
#pragma GCC unroll 24
    for (int i = 0; i < kBlockRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, a[offsets[i / kVectors]]), across[i % kVectors], sums[i]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kBlockRows * kVectors; ++i) {
    if (i / kVectors >= out.rows) continue;
    float* to = out.row(i / kVectors) + i % kVectors * kFloatLanes;
    hn::StoreU(of.accumulate ? hn::Add(hn::LoadU(d, to), sums[i]) : sums[i], d, to);
  }
}

template <int kVectors>
HWY_NOINLINE void multiply_panel(const Operands& of, Prefetcher& prefetch) {
  if constexpr (kVectors > 1) {
    if (of.out.cols <= (kVectors - 1) * kFloatLanes) {
      return multiply_panel<kVectors - 1>(of, prefetch);
    }
  }
  constexpr int kCols = kVectors * kFloatLanes;
  float spare[kBlockRows * kCols] = {};
  const bool ragged = of.out.cols < kCols;
  for (std::int64_t row = 0; row < of.out.rows; row += kBlockRows) {
    prefetch();
    const auto out = of.out.row_block(row, std::min<std::int64_t>(kBlockRows, of.out.rows - row));
    const MatrixView<float> whole = ragged ? MatrixView<float>{spare, out.rows, kCols, kCols} : out;
    for (int i = 0; ragged && of.accumulate && i < out.rows; ++i) {
      std::copy_n(out.row(i), out.cols, whole.row(i));
    }
    multiply_block<kVectors>(of, of.a + row * of.a_row_stride, whole);
    for (int i = 0; ragged && i < out.rows; ++i) std::copy_n(whole.row(i), out.cols, out.row(i));
  }
}

void multiply_panels(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out,
                     const TileProduct& how) {
  constexpr std::int64_t kCols = kBlockVectors * kFloatLanes;
  const std::int64_t blocks = ceil_div(out.cols, kCols) * ceil_div(out.rows, kBlockRows);
  Prefetcher prefetch{how.ahead,
                      ceil_div(how.ahead.rows * ceil_div(how.ahead.cols, kLineFloats), blocks)};
  for (std::int64_t first = 0; first < out.cols; first += kCols) {
    const std::int64_t cols = std::min(kCols, out.cols - first);
    multiply_panel<kBlockVectors>(
        {a.data, how.transpose_a ? 1 : a.stride, how.transpose_a ? a.stride : 1,
         b.col_block(first, cols), out.col_block(first, cols), how.accumulate},
        prefetch);
  }
}

float chain(const float* a, const float* b, std::int64_t width) {
  constexpr hn::CappedTag<float, 1> d;
  auto sum = hn::Zero(d);
  for (std::int64_t c = 0; c < width; ++c)
    sum = hn::MulAdd(hn::Set(d, a[c]), hn::Set(d, b[c]), sum);
  return hn::GetLane(sum);
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {

HWY_EXPORT(multiply_panels);
HWY_EXPORT(chain);

std::int64_t strip_queries(std::int64_t queries, std::int64_t width) {
  constexpr std::int64_t kStripFloats = 1 << 15;
  const std::int64_t most = std::clamp<std::int64_t>(kStripFloats / width, 128, 256) / 64 * 64;
  return round_up(ceil_div(queries, ceil_div(queries, most)), kWidestVector);
}

void transpose_padded(MatrixView<const float> from, MatrixView<float> to) {
  const std::int64_t whole = from.rows / kWidestVector * kWidestVector;
  for (std::int64_t first = 0; first < whole; first += kWidestVector) {
    for (std::int64_t col = 0; col < from.cols; ++col) {
#pragma GCC unroll 16
      for (int i = 0; i < kWidestVector; ++i) to.row(col)[first + i] = from.row(first + i)[col];
    }
  }
  for (std::int64_t col = 0; col < from.cols; ++col) {
    for (std::int64_t row = whole; row < round_up(from.rows, kWidestVector); ++row) {
      to.row(col)[row] = row < from.rows ? from.row(row)[col] : 0;
    }
  }
}

void multiply(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> out,
              const TileProduct& how) {
  HWY_DYNAMIC_DISPATCH(multiply_panels)(a, b, out, how);
}

float chained_dot(const float* a, const float* b, std::int64_t width) {
  return HWY_DYNAMIC_DISPATCH(chain)(a, b, width);
}

}  // namespace hopvec::kernels::cpu
#endif
