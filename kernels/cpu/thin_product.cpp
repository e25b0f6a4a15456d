#include "kernels/cpu/thin_product.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/thin_product.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRowsAtOnce = 8;

/// One vector of columns, from `col`, of the rows from `row`. b is not transposed.
HWY_INLINE void multiply_patch(const Matmul<>& args, std::int64_t row, std::int64_t col) {
  constexpr Floats d;
  const auto inside = hn::FirstN(d, std::min<std::int64_t>(args.out.cols - col, kFloatLanes));
  const std::int64_t row_step = args.options.transpose_a ? 1 : args.a.stride;
  const std::int64_t depth_step = args.options.transpose_a ? args.a.stride : 1;
  const float* rows[kRowsAtOnce];
  hn::Vec<Floats> sums[kRowsAtOnce];
#pragma GCC unroll 8
  for (int i = 0; i < kRowsAtOnce; ++i) {
    rows[i] = args.a.data + std::min(row + i, args.out.rows - 1) * row_step;
    sums[i] = hn::Zero(d);
  }
  for (std::int64_t k = 0; k < args.b.rows; ++k) {
    const auto factors = hn::MaskedLoad(inside, d, args.b.row(k) + col);
#pragma GCC unroll 8
    for (int i = 0; i < kRowsAtOnce; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, rows[i][k * depth_step]), factors, sums[i]);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRowsAtOnce; ++i) {
    if (row + i >= args.out.rows) return;
    float* out = args.out.row(row + i) + col;
    if (args.options.accumulate) sums[i] = hn::Add(sums[i], hn::MaskedLoad(inside, d, out));
    // A masked store is many times slower on some processors.
    col + kFloatLanes <= args.out.cols ? hn::StoreU(sums[i], d, out)
                                       : hn::BlendedStore(sums[i], inside, d, out);
  }
}

void multiply_patches(Matmul<> args) {
  for (std::int64_t row = 0; row < args.out.rows; row += kRowsAtOnce) {
    for (std::int64_t col = 0; col < args.out.cols; col += kFloatLanes) {
      multiply_patch(args, row, col);
    }
  }
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels::cpu {
namespace {

constexpr std::int64_t kThin = 16;
constexpr std::int64_t kMostTransposed = 4096;

}  // namespace

HWY_EXPORT(multiply_patches);

bool is_thin(const Matmul<>& args) {
  return std::min(args.out.cols, args.depth()) <= kThin &&
         (!args.options.transpose_b || args.b.rows * args.b.cols <= kMostTransposed);
}

void multiply_thin(const Matmul<>& args) {
  Matmul<> plain = args;
  std::array<float, kMostTransposed> transposed;
  if (args.options.transpose_b) {
    for (std::int64_t r = 0; r < args.b.rows; ++r) {
      for (std::int64_t c = 0; c < args.b.cols; ++c)
        transposed[c * args.b.rows + r] = args.b.row(r)[c];
    }
    plain.b = {transposed.data(), args.b.cols, args.b.rows, args.b.rows};
  }
  HWY_DYNAMIC_DISPATCH(multiply_patches)(plain);
}

}  // namespace hopvec::kernels::cpu
#endif
