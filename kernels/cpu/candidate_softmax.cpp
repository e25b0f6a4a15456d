// The softmax over candidates, a strip of queries at a time. Threads share out parts of the
// candidates, twice: to sum the exponentials, and then for the two gradients. A fixed work space
// keeps the first pass's logits for the second, and those that do not fit are computed again.
// Parts follow from the shape alone, and their sums are added in order. If there are many groups, a
// thread takes whole ones instead.
#include <omp.h>

#include <bit>

#include "kernels/common/candidates.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/candidate_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/candidate_softmax.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/pair_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr Floats kFloats;

/// Turns a tile's dot products into logits, and adds their exponentials to each query's.
void sum_tile(const SoftmaxArgs& args, std::int64_t first, MatrixView<float> tile, float* largest,
              float* sums) {
  const auto scale = hn::Set(kFloats, args.scale);
  for (std::int64_t lane = 0; lane < tile.cols; lane += kFloatLanes) {
    const auto before = hn::Load(kFloats, largest + lane);
    auto after = before;
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      const auto logit = hn::MulAdd(hn::Load(kFloats, tile.row(row) + lane), scale,
                                    hn::Set(kFloats, args.bias(first + row)));
      hn::Store(logit, kFloats, tile.row(row) + lane);
      after = hn::Max(after, logit);
    }
    auto sum = hn::Zero(kFloats);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      sum = hn::Add(sum, small_exp(hn::Sub(hn::Load(kFloats, tile.row(row) + lane), after)));
    }
    sum = hn::MulAdd(hn::Load(kFloats, sums + lane), small_exp(hn::Sub(before, after)), sum);
    hn::Store(sum, kFloats, sums + lane);
    hn::Store(after, kFloats, largest + lane);
  }
}

/// From logits, or else from dot products, to their slopes.
void slope_tile(const SoftmaxArgs& args, std::int64_t first, MatrixView<const float> from,
                bool are_logits, const float* largest, const float* factors, MatrixView<float> to) {
  const auto scale = hn::Set(kFloats, are_logits ? 1 : args.scale);
  for (std::int64_t row = 0; row < from.rows; ++row) {
    const auto bias = hn::Set(kFloats, are_logits ? 0 : args.bias(first + row));
    for (std::int64_t lane = 0; lane < from.cols; lane += kFloatLanes) {
      const auto logit = hn::MulAdd(hn::Load(kFloats, from.row(row) + lane), scale, bias);
      const auto share = small_exp(hn::Sub(logit, hn::Load(kFloats, largest + lane)));
      hn::Store(hn::Mul(share, hn::Load(kFloats, factors + lane)), kFloats, to.row(row) + lane);
    }
  }
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {

HWY_EXPORT(sum_tile);
HWY_EXPORT(slope_tile);

namespace {

class Softmax {
 public:
  /// For any group of that shape.
  Softmax(const SoftmaxArgs& args, int threads)
      : args_(args),
        candidates_(args.inputs.candidates),
        width_(candidates_.cols),
        threads_(threads),
        parts_(parts_for(candidates_.rows)),
        strip_(strip_for(args)),
        stride_(padded_stride(strip_)),
        kept_(args.differentiates() ? std::min(candidates_.rows, kMostKept / strip_) : 0),
        part_floats_((2 + kTileCandidates + (args.differentiates() ? width_ : 0)) * stride_) {}

  /// Returns the bytes that it needs, and takes them from `scratch` unless that is null.
  std::size_t place(std::byte* scratch) {
    ScratchLayout layout;
    const auto across = layout.add<float>(width_ * stride_);
    const auto rows = layout.add<float>(strip_ * padded_stride(width_));
    const auto logits = layout.add<float>(kept_ * strip_);
    const auto slopes = layout.add<float>(3 * stride_);

    const auto of_parts = layout.add<float>(parts_ * part_floats_);
    if (scratch == nullptr) return layout.bytes();
    across_ = across.in(scratch);
    rows_ = rows.in(scratch);
    logits_ = logits.in(scratch);
    largest_ = slopes.in(scratch);
    factors_ = largest_ + stride_;
    of_answers_ = factors_ + stride_;
    of_parts_ = of_parts.in(scratch);
    return layout.bytes();
  }

  void run() {
    for (first_ = 0; first_ < args_.inputs.queries.rows; first_ += strip_) {
      Interruption().check();
      count_ = std::min(strip_, args_.inputs.queries.rows - first_);
      lanes_ = round_up(count_, kWidestVector);
      for_each_vector(&Softmax::pack);
      for_each_part(&Softmax::sum_part);
      for_each_vector(&Softmax::settle);
      if (!args_.differentiates()) continue;
      for_each_part(&Softmax::differentiate_part);
      for_each_vector(&Softmax::finish_queries);
    }
  }

 private:
  static constexpr std::int64_t kMostKept = 1 << 23;

  struct Part {
    std::int64_t first;
    std::int64_t last;
    float* largest;
    float* sums;
    MatrixView<float> tile;
    MatrixView<float> of_queries;  ///< Transposed.
  };

  static std::int64_t parts_for(std::int64_t candidates) {
    const auto tiles = static_cast<std::uint64_t>(ceil_div(candidates, kTileCandidates));
    return static_cast<std::int64_t>(
        std::min(tiles, std::clamp<std::uint64_t>(std::bit_floor(tiles / 2), 2, 32)));
  }
  /// A narrower strip would pass over the candidates too often, just to keep more of its logits.
  static std::int64_t strip_for(const SoftmaxArgs& args) {
    const auto& [queries, candidates] = std::tie(args.inputs.queries, args.inputs.candidates);
    const std::int64_t keeping = kMostKept / candidates.rows / kWidestVector * kWidestVector;
    const std::int64_t usual = strip_queries(queries.rows, queries.cols);
    return args.differentiates() && keeping >= 64 ? std::min(keeping, usual) : usual;
  }

  [[nodiscard]] Part part(std::int64_t index) const {
    constexpr std::int64_t kBlockRows = 6;
    const auto start = [&](std::int64_t at) {
      return std::min(round_up(candidates_.rows * at / parts_, kBlockRows), candidates_.rows);
    };
    float* own = of_parts_ + index * part_floats_;
    return {start(index),
            start(index + 1),
            own,
            own + stride_,
            {own + 2 * stride_, kTileCandidates, lanes_, stride_},
            {own + (2 + kTileCandidates) * stride_, width_, lanes_, stride_}};
  }
  [[nodiscard]] MatrixView<float> across() const { return {across_, width_, lanes_, stride_}; }
  [[nodiscard]] MatrixView<const float> tile_at(std::int64_t first, const Part& in) const {
    return candidates_.row_block(std::min(first, in.last),
                                 std::clamp<std::int64_t>(in.last - first, 0, kTileCandidates));
  }
  /// Empty if the work space does not reach that far.
  [[nodiscard]] MatrixView<float> kept(std::int64_t first, std::int64_t count) const {
    if (first + count > kept_) return {};
    return {logits_ + first * strip_, count, lanes_, strip_};
  }

  void for_each(std::int64_t items, std::int64_t cost, const auto& body) const {
    const auto take = [&](Block some) {
      for (std::int64_t index = some.first; index < some.last; ++index) body(index);
    };
    threads_ == 1 ? take({0, 0, items}) : Blocks(items, cost).for_each(threads_, take);
  }
  void for_each_part(void (Softmax::*body)(const Part&)) {
    for_each(parts_, candidates_.rows / parts_ * lanes_ * width_,
             [&](std::int64_t index) { (this->*body)(part(index)); });
  }
  /// Of queries, given as its first lane and the end of those that are real.
  void for_each_vector(void (Softmax::*body)(std::int64_t, std::int64_t)) {
    for_each(lanes_ / kWidestVector, 4 * kWidestVector * width_, [&](std::int64_t index) {
      (this->*body)(index * kWidestVector, std::min((index + 1) * kWidestVector, count_));
    });
  }

  void pack(std::int64_t lane, std::int64_t end) {
    const auto queries = args_.inputs.queries.row_block(first_ + lane, end - lane);
    transpose_padded(queries, across().col_block(lane, kWidestVector));
    for (std::int64_t i = 0; args_.differentiates() && i < queries.rows; ++i) {
      float* row = rows_ + (lane + i) * padded_stride(width_);
      std::fill(std::copy_n(queries.row(i), width_, row), row + padded_stride(width_), 0.0F);
    }
  }

  void sum_part(const Part& own) {
    std::fill_n(own.largest, lanes_, ExpSum().largest);
    std::fill_n(own.sums, lanes_, 0.0F);
    for (std::int64_t first = own.first; first < own.last; first += kTileCandidates) {
      const MatrixView<const float> candidates = tile_at(first, own);
      MatrixView<float> tile = kept(first, candidates.rows);
      if (tile.empty()) tile = own.tile.row_block(0, candidates.rows);
      multiply(candidates, across(), tile, {.ahead = tile_at(first + kTileCandidates, own)});
      HWY_DYNAMIC_DISPATCH(sum_tile)(args_, first, tile, own.largest, own.sums);
    }
  }

  void settle(std::int64_t first_lane, std::int64_t end) {
    std::fill_n(largest_ + first_lane, kWidestVector, FLT_MAX);
    std::fill_n(factors_ + first_lane, kWidestVector, 0.0F);
    for (std::int64_t lane = first_lane; lane < end; ++lane) {
      ExpSum all;
      for (std::int64_t index = 0; index < parts_; ++index) {
        const float* own = of_parts_ + index * part_floats_ + lane;
        all.add({own[0], own[stride_]});
      }
      const float* query = args_.inputs.queries.row(first_ + lane);
      const float* answer = args_.answer(first_ + lane);
      const std::int64_t width = answer == nullptr ? 0 : width_;
      float dot = 0;
#pragma omp simd reduction(+ : dot)
      for (std::int64_t c = 0; c < width; ++c) dot += query[c] * answer[c];
      float loss = 0;
      const QuerySlopes slopes = settle_query(args_, first_ + lane, all, dot, loss);
      if (args_.losses != nullptr) args_.losses[first_ + lane] = loss;
      largest_[lane] = slopes.largest;
      factors_[lane] = slopes.factor;
      of_answers_[lane] = slopes.of_answer;
    }
  }

  void differentiate_part(const Part& own) {
    const MatrixView<const float> rows{rows_, count_, width_, padded_stride(width_)};
    for (std::int64_t first = own.first; first < own.last; first += kTileCandidates) {
      const MatrixView<const float> candidates = tile_at(first, own);
      const MatrixView<float> tile = own.tile.row_block(0, candidates.rows);
      const MatrixView<float> logits = kept(first, candidates.rows);
      if (logits.empty()) multiply(candidates, across(), tile);
      HWY_DYNAMIC_DISPATCH(slope_tile)
      (args_, first, logits.empty() ? tile : logits, !logits.empty(), largest_, factors_, tile);
      for (std::int64_t lane = 0; !args_.inputs.targets.empty() && lane < count_; ++lane) {
        const std::int64_t row = args_.inputs.targets.data[first_ + lane] - first;
        if (in_range(row, tile.rows)) tile.row(row)[lane] += of_answers_[lane];
      }
      const MatrixView<float> gradient = args_.gradients.candidates.row_block(first, tile.rows);
      multiply(candidates, tile, own.of_queries, {true, first > own.first, gradient});
      multiply(tile.col_block(0, count_), rows, gradient,
               {false, first_ > 0, tile_at(first + kTileCandidates, own)});
    }
  }

  void finish_queries(std::int64_t first_lane, std::int64_t end) {
    const SoftmaxGradients& gradients = args_.gradients;
    const MatrixView<float> sums = part(0).of_queries.col_block(first_lane, kWidestVector);
    for (std::int64_t index = 1; index < parts_; ++index) {
      for (std::int64_t c = 0; c < width_; ++c) {
        float* sum = sums.row(c);
#pragma omp simd
        for (int i = 0; i < kWidestVector; ++i) sum[i] += sum[index * part_floats_ + i];
      }
    }
    for (std::int64_t lane = first_lane; lane < end; ++lane) {
      float* own = gradients.queries.row(first_ + lane);
      for (std::int64_t c = 0; c < width_; ++c) own[c] = sums.row(c)[lane - first_lane];
      if (gradients.positives.empty()) continue;
      const float slope = of_answers_[lane];
      const float* query = args_.inputs.queries.row(first_ + lane);
      const float* positive = args_.inputs.positives.row(first_ + lane);
      float* other = gradients.positives.row(first_ + lane);
#pragma omp simd
      for (std::int64_t c = 0; c < width_; ++c) {
        own[c] += slope * positive[c];
        other[c] = slope * query[c];
      }
    }
  }

  SoftmaxArgs args_;
  MatrixView<const float> candidates_;
  std::int64_t width_;
  int threads_;
  std::int64_t parts_;
  std::int64_t strip_;
  std::int64_t stride_;
  std::int64_t kept_;  ///< The first candidates, whose logits are kept.
  std::int64_t part_floats_;
  float* across_ = nullptr;  ///< The strip's queries, transposed.
  float* rows_ = nullptr;    ///< The same, padded.
  float* logits_ = nullptr;
  float* largest_ = nullptr;  ///< With the next two, the strip's QuerySlopes.
  float* factors_ = nullptr;
  float* of_answers_ = nullptr;
  float* of_parts_ = nullptr;
  std::int64_t first_ = 0;
  std::int64_t count_ = 0;
  std::int64_t lanes_ = 0;
};

}  // namespace
}  // namespace cpu

void CpuBackend::candidate_softmax(const SoftmaxArgs& args) {
  const int takers = args.groups >= 2 * threads_ ? threads_ : 1;
  const std::size_t bytes = cpu::Softmax(args, 1).place(nullptr);
  std::byte* memory = scratch(takers * bytes);
  const auto run = [&](int group, int taker) {
    cpu::Softmax softmax(args.group(group), threads_ / takers);
    softmax.place(memory + taker * bytes);
    softmax.run();
  };
  if (takers == 1) {
    for (int group = 0; group < args.groups; ++group) run(group, 0);
    return;
  }
#pragma omp parallel for schedule(static) num_threads(takers)
  for (int group = 0; group < args.groups; ++group) run(group, omp_get_thread_num());
}

}  // namespace hopvec::kernels
#endif
