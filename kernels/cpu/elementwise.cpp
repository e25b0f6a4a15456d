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

#include "kernels/cpu/walk_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::kLanes;
using cpu::HWY_NAMESPACE::LaneRandom;

constexpr int kLevelsAtOnce = kLanes * kDropoutsPerDraw;

/// `random` holds the step.
HWY_INLINE void draw_levels(LaneRandom& random, std::uint64_t key, std::int64_t first_draw,
                            std::uint16_t* levels) {
  static_assert(std::endian::native == std::endian::little);
  for (int lane = 0; lane < kLanes; ++lane) random.low[lane] = first_draw + lane;
  random.generate(key, kLanes);
  std::uint64_t pairs[2 * kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    pairs[2 * lane] = (random.word[0][lane] & 0xFFFFFFFFU) | random.word[1][lane] << 32;
    pairs[2 * lane + 1] = (random.word[2][lane] & 0xFFFFFFFFU) | random.word[3][lane] << 32;
  }
  std::memcpy(levels, pairs, sizeof pairs);
}

void drop_elements(DropoutArgs args, Block draws) {
  const std::int64_t cols = args.x.cols;
  const std::int64_t end = std::min(draws.last * kDropoutsPerDraw, args.x.rows * cols);
  std::uint16_t levels[kLevelsAtOnce];
  LaneRandom random;
  random.high.fill(step_number(args.step));
  for (std::int64_t start = draws.first * kDropoutsPerDraw; start < end; start += kLevelsAtOnce) {
    draw_levels(random, args.key, start / kDropoutsPerDraw, levels);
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
    if (args.out.cols == 1) {
      const GatherRowsArgs column = args;  // A copy stays in registers.
      for (std::int64_t r = rows.first; r < rows.last; ++r)
        *column.out.row(r) = gathered(column, r, 0);
      return;
    }
    for (std::int64_t r = rows.first; r < rows.last; ++r) {
      if (in_range(args.rows[r], args.x.rows)) {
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
