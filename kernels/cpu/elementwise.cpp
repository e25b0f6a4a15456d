// Plain loops, which the compiler vectorises for each of Highway's targets.
#include "kernels/common/elementwise.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

constexpr int kDrawsAtOnce = 64;
constexpr int kLevelsAtOnce = kDrawsAtOnce * kDropoutsPerDraw;

HWY_FLATTEN void draw_levels(const DropoutArgs& args, std::int64_t first_draw,
                             std::uint16_t* levels) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t key = args.key;
  const std::uint64_t step = step_number(args.step);
  std::uint32_t words[kDrawsAtOnce * 4];
  for (int i = 0; i < kDrawsAtOnce; ++i) {
    const RandomWords random = philox(key, first_draw + i, step);
    for (int word = 0; word < 4; ++word) words[4 * i + word] = random.word[word];
  }
  std::memcpy(levels, words, sizeof words);
}

void drop_elements(DropoutArgs args, Block draws) {
  const std::int64_t cols = args.x.cols;
  const std::int64_t end = std::min(draws.last * kDropoutsPerDraw, args.x.rows * cols);
  std::uint16_t levels[kLevelsAtOnce];
  for (std::int64_t start = draws.first * kDropoutsPerDraw; start < end; start += kLevelsAtOnce) {
    draw_levels(args, start / kDropoutsPerDraw, levels);
    const std::int64_t stop = std::min(end, start + kLevelsAtOnce);
    for (std::int64_t place = start; place < stop;) {
      const std::int64_t count = std::min(stop - place, cols - place % cols);
      const float* x = args.x.row(place / cols) + place % cols;
      float* out = args.out.row(place / cols) + place % cols;
      const std::uint16_t* level = levels + (place - start);
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) {
        const auto kept = std::bit_cast<std::uint32_t>(x[i] * args.scale);
        out[i] = std::bit_cast<float>(kept & -std::uint32_t{level[i] >= args.dropped_levels});
      }
      place += count;
    }
  }
}

HWY_FLATTEN void sum_elements(ScaledSumArgs args, std::int64_t row, std::int64_t first,
                              std::int64_t last) {
#pragma omp simd
  for (std::int64_t c = first; c < last; ++c) sum_element(args, row, c);
}

HWY_FLATTEN void convert_rows(ConvertArgs args, Block rows) {
  for (std::int64_t r = rows.first; r < rows.last; ++r) {
    for (std::int64_t c = 0; c < args.wide.cols; ++c) convert_element(args, r, c);
  }
}

}  // namespace
}  // namespace hopvec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {

HWY_EXPORT(drop_elements);
HWY_EXPORT(sum_elements);
HWY_EXPORT(convert_rows);

void CpuBackend::dropout(const DropoutArgs& args) {
  Blocks(ceil_div(args.x.rows * args.x.cols, kDropoutsPerDraw), 2 * kDropoutsPerDraw)
      .for_each(threads_, [&](Block draws) {
        HWY_DYNAMIC_DISPATCH(drop_elements)
        (args, draws);
      });
}

void CpuBackend::fill_uniform(const FillUniformArgs& args) {
  Blocks(draw_count(args), kUniformsPerDraw).for_each(threads_, [&](Block draws) {
    for (std::int64_t draw = draws.first; draw < draws.last; ++draw) fill_from_draw(args, draw);
  });
}

void CpuBackend::scaled_sum(const ScaledSumArgs& args) {
  for_each_run(threads_, args.out.rows, args.out.cols,
               [&](std::int64_t row, std::int64_t first, std::int64_t last) {
                 HWY_DYNAMIC_DISPATCH(sum_elements)(args, row, first, last);
               });
}

void CpuBackend::gather_rows(const GatherRowsArgs& args) {
  Blocks(args.out.rows, args.out.cols).for_each(threads_, [&](Block rows) {
    for (std::int64_t r = rows.first; r < rows.last; ++r) {
      if (args.out.cols == 1) {
        *args.out.row(r) = gathered(args, r, 0);
      } else if (in_range(args.rows[r], args.x.rows)) {
        std::copy_n(args.x.row(args.rows[r]), args.out.cols, args.out.row(r));
      } else {
        std::fill_n(args.out.row(r), args.out.cols, 0.0F);
      }
    }
  });
}

void CpuBackend::convert(const ConvertArgs& args) {
  Blocks(args.wide.rows, args.wide.cols).for_each(threads_, [&](Block rows) {
    HWY_DYNAMIC_DISPATCH(convert_rows)(args, rows);
  });
}

}  // namespace hopvec::kernels
#endif
