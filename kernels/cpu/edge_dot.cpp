// out[e] = a[v] . b[u] for each entry e = (v, u).
//
// Threads take equal runs of entries, whatever rows they belong to, so hubs need no care. One
// thread computes each product, so the result is deterministic.
#include <algorithm>

#include "kernels/cpu/aggregate.hpp"
#include "kernels/cpu/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/edge_dot.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

// The rows are at least a vector wide. Their last vector overlaps the one before it.
template <class D>
HWY_INLINE float dot(D d, const float* a, const float* b, std::int64_t width) {
  constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(d));
  const std::int64_t last = width - kLanes;
  const auto repeated = hn::FirstN(d, round_up(width, kLanes) - width);
  auto sum = hn::IfThenZeroElse(repeated, hn::Mul(hn::LoadU(d, a + last), hn::LoadU(d, b + last)));
  for (std::int64_t col = 0; col < last; col += kLanes) {
    sum = hn::MulAdd(hn::LoadU(d, a + col), hn::LoadU(d, b + col), sum);
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

template <int kLanes>
void dot_entries(const EdgeDotArgs& args, const OrderedRows& ordered, std::int64_t first,
                 std::int64_t end) {
  const std::int64_t width = args.a.cols;
  if constexpr (kLanes > 1) {
    if (width < kLanes) return dot_entries<kLanes / 2>(args, ordered, first, end);
  }
  const CsrView& csr = ordered.rows.csr;
  const std::int64_t prefetched = worth_prefetching(args.b) ? width : 0;
  const std::int64_t ahead =
      std::clamp<std::int64_t>(kLinesAhead * kLineFloats / width, 2, kIndexPadding);
  std::int64_t row = std::upper_bound(csr.offsets, csr.offsets + csr.rows, first) - csr.offsets - 1;
  for (std::int64_t entry = first; entry < end; ++row) {
    const float* a = args.a.row(ordered.ids == nullptr ? row : ordered.ids[row]);
    const std::int64_t shift = ordered.ids == nullptr ? 0 : ordered.shifts[row];
    if (const std::int64_t soon = row + kRowsAhead; ordered.ids != nullptr && soon < csr.rows) {
      prefetch_span(args.a.row(ordered.ids[soon]), width);
      prefetch_line(args.out + csr.offsets[soon] + ordered.shifts[soon]);
    }
    for (const std::int64_t stop = std::min(csr.offsets[row + 1], end); entry < stop; ++entry) {
      const float* soon = args.b.row(csr.indices[entry + ahead]);
      for (std::int64_t col = 0; col < prefetched; col += kLineFloats) prefetch_line(soon + col);
      args.out[entry + shift] =
          dot(hn::CappedTag<float, kLanes>(), a, args.b.row(csr.indices[entry]), width);
    }
  }
}

}  // namespace

void dot_run(const EdgeDotArgs& args, const OrderedRows& ordered, std::int64_t first,
             std::int64_t end) {
  dot_entries<kFloatLanes>(args, ordered, first, end);
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {
namespace {

HWY_EXPORT(dot_run);

void dot_all(const EdgeDotArgs& args, int threads) {
  constexpr std::int64_t kLongestRun = 8192;
  const OrderedRows ordered = in_best_order(args.rows, args.b);
  for_each_run(args.rows.csr.entries, kLongestRun, threads,
               [&](std::int64_t first, std::int64_t count) {
                 HWY_DYNAMIC_DISPATCH(dot_run)(args, ordered, first, first + count);
               });
}

}  // namespace
}  // namespace cpu

void CpuBackend::edge_dot(const EdgeDotArgs& args) {
  cpu::dot_all(args, cpu::threads_for(args.rows.csr, args.a.cols, threads_));
}

}  // namespace hopvec::kernels
#endif
