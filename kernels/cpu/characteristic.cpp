// out[j] = the sum over rows r of exp(i t x[r][j]) - 1, for each frequency t.
//
// A thread takes a chunk of rows, and a lane takes a column. The chunks depend only on the number
// of rows, so the result is deterministic.
#include "kernels/common/characteristic.hpp"

#include <algorithm>

#include "kernels/common/scratch.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/characteristic.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Rows that are summed in float before the sums move to double.
constexpr std::int64_t kRunRows = 128;
/// The higher powers of a smaller angle add nothing, and would be slow subnormal numbers.
constexpr float kLinearAngle = 1e-6F;

/// Adds the powers of the small angles to `powers`, and returns whether those were all.
template <class D>
HWY_INLINE bool sum_powers(D d, MatrixView<const float> run, float top_frequency,
                           double (*powers)[kPowers]) {
  hn::Vec<D> sums[kPowers];
  for (auto& sum : sums) sum = hn::Zero(d);
  auto all_small = hn::Eq(hn::Zero(d), hn::Zero(d));
  for (std::int64_t row = 0; row < run.rows; ++row) {
    const auto angle = hn::Mul(hn::LoadU(d, run.row(row)), hn::Set(d, top_frequency));
    const auto small = hn::Le(hn::Abs(angle), hn::Set(d, kSeriesAngle));
    all_small = hn::And(all_small, small);
    const auto linear = hn::IfThenElseZero(small, angle);
    const auto first = hn::IfThenElseZero(hn::Gt(hn::Abs(angle), hn::Set(d, kLinearAngle)), linear);
    const auto second = hn::Mul(first, first);
    const auto third = hn::Mul(second, first);
    sums[0] = hn::Add(sums[0], linear);
    sums[1] = hn::Add(sums[1], second);
    sums[2] = hn::Add(sums[2], third);
    sums[3] = hn::MulAdd(second, second, sums[3]);
    sums[4] = hn::MulAdd(second, third, sums[4]);
    sums[5] = hn::MulAdd(third, third, sums[5]);
  }
#pragma GCC unroll 8
  for (int power = 0; power < kPowers; ++power) {
    float lanes[kFloatLanes];
    hn::StoreU(sums[power], d, lanes);
    for (std::int64_t lane = 0; lane < run.cols; ++lane) powers[lane][power] += lanes[lane];
  }
  return hn::AllTrue(d, all_small);
}

template <class D>
void sum_columns(D d, const CharacteristicArgs& args, double* partials, Block chunk,
                 std::int64_t col) {
  constexpr auto kLanes = static_cast<int>(hn::MaxLanes(D()));
  const auto sums = [&](int lane) { return ColumnSums(args, partials, chunk.index, col + lane); };
  double powers[kLanes][kPowers] = {};
  for (std::int64_t first = chunk.first; first < chunk.last; first += kRunRows) {
    const auto run =
        args.x.row_block(first, std::min(kRunRows, chunk.last - first)).col_block(col, kLanes);
    if (sum_powers(d, run, args.top_frequency, powers)) continue;
    for (std::int64_t row = 0; row < run.rows; ++row) {
      const auto angles = hn::Mul(hn::LoadU(d, run.row(row)), hn::Set(d, args.top_frequency));
      if (hn::AllTrue(d, hn::Le(hn::Abs(angles), hn::Set(d, kSeriesAngle)))) continue;
      for (int lane = 0; lane < kLanes; ++lane) {
        const float x = run.row(row)[lane];
        if (std::fabs(x * args.top_frequency) <= kSeriesAngle) continue;
        sums(lane).add_waves(double{x} * args.top_frequency);
      }
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) sums(lane).add_series(powers[lane]);
}

}  // namespace

void sum_waves(const CharacteristicArgs& args, double* partials, Block chunk) {
  std::fill_n(partials + chunk.index * args.results(), args.results(), 0.0);
  std::int64_t col = 0;
  for (; col + kFloatLanes <= args.x.cols; col += kFloatLanes) {
    sum_columns(Floats(), args, partials, chunk, col);
  }
  for (; col < args.x.cols; ++col) {
    sum_columns(hn::CappedTag<float, 1>(), args, partials, chunk, col);
  }
}

}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {
namespace {

HWY_EXPORT(sum_waves);

void sum_chunks(const CharacteristicArgs& args, double* partials, std::int64_t chunks,
                int threads) {
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (chunks > 1)
  for (std::int64_t index = 0; index < chunks; ++index) {
    const Block chunk{index, args.x.rows * index / chunks, args.x.rows * (index + 1) / chunks};
    HWY_DYNAMIC_DISPATCH(sum_waves)(args, partials, chunk);
  }
}

}  // namespace
}  // namespace cpu

void CpuBackend::characteristic(const CharacteristicArgs& args) {
  constexpr std::int64_t kLeastRows = 512;
  constexpr std::int64_t kMostChunks = 32;
  const std::int64_t chunks = std::min(ceil_div(args.x.rows, kLeastRows), kMostChunks);
  ScratchLayout layout;
  const auto array = layout.add<double>(chunks * args.results());
  double* const partials = array.in(scratch(layout.bytes()));
  cpu::sum_chunks(args, partials, chunks, threads_);
  Blocks(args.results(), chunks).for_each(threads_, [&](Block results) {
    for (std::int64_t result = results.first; result < results.last; ++result) {
      merge_result(args, partials, chunks, result);
    }
  });
}

}  // namespace hopvec::kernels
#endif
