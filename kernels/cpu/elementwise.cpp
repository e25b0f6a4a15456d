// Plain loops, which the compiler vectorises for each of Highway's targets.
#include "kernels/common/elementwise.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/widen.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"
#include "kernels/cpu/walk_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

using cpu::HWY_NAMESPACE::kLanes;
using cpu::HWY_NAMESPACE::kLineFloats;
using cpu::HWY_NAMESPACE::LaneRandom;

constexpr int kLevelsAtOnce = kLanes * kDropoutsPerDraw;

/// Calls body(row, col, offset, count) on the runs of elements whose places are from `first` to
/// `end`. `offset` counts places from `first`.
template <typename Body>
HWY_INLINE void for_each_piece(const auto& args, std::int64_t first, std::int64_t end,
                               const Body& body) {
  const std::int64_t pitch = args.pitch();
  std::int64_t row = first / pitch;
  for (std::int64_t place = first; place < end; place = ++row * pitch) {
    const std::int64_t col = place - row * pitch;
    body(row, col, place - first, std::min(end - place, args.x.cols - col));
  }
}

/// `random` holds the counters and the step.
HWY_INLINE void draw_levels(LaneRandom& random, std::uint64_t key, std::uint16_t* levels) {
  static_assert(std::endian::native == std::endian::little);
  random.generate(key, kLanes);
  std::uint64_t pairs[2 * kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    pairs[2 * lane] = (random.word[0][lane] & 0xFFFFFFFFU) | random.word[1][lane] << 32;
    pairs[2 * lane + 1] = (random.word[2][lane] & 0xFFFFFFFFU) | random.word[3][lane] << 32;
  }
  std::memcpy(levels, pairs, sizeof pairs);
}

template <typename From, typename To>
HWY_FLATTEN void drop_typed(Dropout<From, To> args, Block draws) {
  const std::int64_t end = std::min(draws.last * kDropoutsPerDraw, args.x.rows * args.pitch());
  std::uint16_t levels[kLevelsAtOnce];
  LaneRandom random;
  random.low.fill(0);
  random.high.fill(step_number(args.step));
  for (std::int64_t start = draws.first * kDropoutsPerDraw; start < end; start += kLevelsAtOnce) {
    const std::int64_t stop = std::min(end, start + kLevelsAtOnce);
    for_each_piece(args, start, stop, [&](auto row, auto col, auto offset, auto count) {
      const std::int64_t first_lane = offset / kDropoutsPerDraw;
      const std::uint64_t lane_zero = args.counter(row, col) - first_lane;
      for (auto lane = first_lane; lane * kDropoutsPerDraw < offset + count; ++lane) {
        random.low[lane] = lane_zero + lane;
      }
      // The elements arrive while their levels are drawn.
      for (std::int64_t i = 0; i < count; i += kLineFloats) {
        __builtin_prefetch(args.x.row(row) + col + i);
        __builtin_prefetch(args.out.row(row) + col + i);
      }
    });
    draw_levels(random, args.key, levels);
    for_each_piece(args, start, stop, [&](auto row, auto col, auto offset, auto count) {
      const From* x = args.x.row(row) + col;
      To* out = args.out.row(row) + col;
      const std::uint16_t* level = levels + offset;
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) {
        const auto kept = std::bit_cast<std::uint32_t>(to_float(x[i]) * args.scale);
        store_as(out + i,
                 std::bit_cast<float>(kept & -std::uint32_t{level[i] >= args.dropped_levels}));
      }
    });
  }
}

void drop_elements(const DropoutArgs& args, Block draws) {
  std::visit([&](const auto& typed) { drop_typed(typed, draws); }, args.typed);
}

HWY_FLATTEN void sum_elements(ScaledSumArgs args, std::int64_t row, std::int64_t first,
                              std::int64_t last) {
#pragma omp simd
  for (std::int64_t c = first; c < last; ++c) sum_element(args, row, c);
}

template <typename From, typename To>
HWY_INLINE void convert_run(const From* from, To* to, std::int64_t count) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) store_as(to + i, to_float(from[i]));
}

HWY_FLATTEN void convert_rows(ConvertArgs args, Block rows) {
  for (std::int64_t r = rows.first; r < rows.last; ++r) {
    if (args.narrowed != nullptr) {
      convert_run(args.wide.row(r), args.narrowed + r * args.narrow.stride, args.wide.cols);
    } else {
      convert_run(args.narrow.row(r), args.widened + r * args.wide.stride, args.wide.cols);
    }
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

// Inside `cpu`, a static dispatch would look in that namespace's own targets.
static void convert_block(const ConvertArgs& args, Block rows) {
  HWY_DYNAMIC_DISPATCH(convert_rows)(args, rows);
}

void cpu::widen(MatrixView<const Bf16> from, MatrixView<float> to) {
  convert_block({to, from, to.data}, {0, 0, from.rows});
}

void CpuBackend::dropout(const DropoutArgs& args) {
  const std::int64_t count =
      std::visit([](const auto& typed) { return typed.draws(); }, args.typed);
  Blocks(count, 2 * kDropoutsPerDraw).for_each(threads_, [&](Block draws) {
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
  const auto gather = [&](const auto& given) {
    Blocks(given.out.rows, given.out.cols).for_each(threads_, [&](Block rows) {
      const auto own = given;  // A copy stays in registers.
      if (own.out.cols == 1) {
        for (std::int64_t r = rows.first; r < rows.last; ++r) *own.out.row(r) = gathered(own, r, 0);
        return;
      }
      for (std::int64_t r = rows.first; r < rows.last; ++r) {
        if (in_range(own.rows[r], own.x.rows)) {
          cpu::widen(own.x.row_block(own.rows[r], 1), own.out.row_block(r, 1));
        } else {
          std::fill_n(own.out.row(r), own.out.cols, 0.0F);
        }
      }
    });
  };
  std::visit(gather, args.typed);
}

void CpuBackend::scatter_add(const ScatterAddArgs& args) {
  for_each_run(threads_, args.x.rows, args.x.cols,
               [&](std::int64_t row, std::int64_t first, std::int64_t last) {
                 for (std::int64_t c = first; c < last; ++c) scatter_element(args, row, c);
               });
}

// Each thread reads the whole list, and adds to rows of its own in the list's order.
void CpuBackend::add_rows(const AddRowsArgs& args) {
  Blocks(threads_, args.x.rows * args.x.cols / threads_ + 1).for_each(threads_, [&](Block owners) {
    for (std::int64_t i = 0; i < args.x.rows; ++i) {
      const NodeId row = args.rows[i];
      if (!in_range(row, args.out.rows)) continue;
      if (!in_range(row % threads_ - owners.first, owners.last - owners.first)) continue;
      const float* from = args.x.row(i);
      float* to = args.out.row(row);
#pragma omp simd
      for (std::int64_t c = 0; c < args.x.cols; ++c) to[c] += from[c];
    }
  });
}

void CpuBackend::log_ratio(const LogRatioArgs& args) {
  for_each_run(threads_, args.x.rows, args.x.cols,
               [&](std::int64_t row, std::int64_t first, std::int64_t last) {
                 const LogRatioArgs own = args;  // A copy stays in registers.
                 for (std::int64_t c = first; c < last; ++c) log_element<float>(own, row, c);
               });
}

void CpuBackend::waves(const WavesArgs& args) {
  Blocks(args.out.rows, args.out.cols).for_each(threads_, [&](Block rows) {
    for (std::int64_t r = rows.first; r < rows.last; ++r) fill_waves(args, r);
  });
}

void CpuBackend::convert(const ConvertArgs& args) {
  Blocks(args.wide.rows, args.wide.cols).for_each(threads_, [&](Block rows) {
    convert_block(args, rows);
  });
}

}  // namespace hopvec::kernels
#endif
