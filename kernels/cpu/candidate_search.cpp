// Top-k and ranks. A thread takes a strip of queries through the candidates, a tile at a time. If
// there are fewer strips than threads, the candidates are cut into parts too. A score has the same
// bits wherever it is computed, so no result depends on those cuts.
#include <omp.h>

#include <array>
#include <span>

#include "kernels/common/candidates.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/candidate_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/candidate_search.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include <hwy/highway.h>

#include "kernels/cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::cpu::HWY_NAMESPACE {
namespace {

/// For each column, how many of its scores are above its bar, and how many are equal to it.
void count_tile(MatrixView<const float> tile, const float* bars, std::int32_t* above,
                std::int32_t* equal) {
  constexpr Floats d;
  constexpr hn::RebindToSigned<Floats> di;
  for (std::int64_t lane = 0; lane < tile.cols; lane += kFloatLanes) {
    const auto bar = hn::LoadU(d, bars + lane);
    auto higher = hn::Zero(di);
    auto same = hn::Zero(di);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      const auto score = hn::Load(d, tile.row(row) + lane);
      higher = hn::Sub(higher, hn::BitCast(di, hn::VecFromMask(d, hn::Gt(score, bar))));
      same = hn::Sub(same, hn::BitCast(di, hn::VecFromMask(d, hn::Eq(score, bar))));
    }
    hn::StoreU(higher, di, above + lane);
    hn::StoreU(same, di, equal + lane);
  }
}

}  // namespace
}  // namespace hopvec::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {
namespace cpu {

HWY_EXPORT(count_tile);

namespace {

/// A query's scores in one tile.
struct Column {
  std::int64_t query;
  std::int64_t part;
  NodeId first;
  MatrixView<const float> scores;
  std::int32_t above;  ///< Its bar.
  std::int32_t equal;
};

class Sweep {
 public:
  Sweep(const CandidateSearch& search, int threads, ScratchLayout& layout)
      : search_(search),
        strip_(strip_queries(search.queries.rows, search.queries.cols)),
        strips_(ceil_div(search.queries.rows, strip_)),
        parts_(std::clamp<std::int64_t>(search.candidates.rows / kLeastPart, 1,
                                        strips_ < 4 * threads ? threads : 1)),
        threads_(static_cast<int>(std::min<std::int64_t>(threads, strips_ * parts_))),
        thread_floats_((search.queries.cols + kTileCandidates) * padded_stride(strip_)),
        of_threads_(layout.add<float>(threads_ * thread_floats_)) {}

  [[nodiscard]] std::int64_t parts() const { return parts_; }

  /// Calls take(column) if any of its scores reaches the query's bar. That is bar(query, part) at
  /// first, and then what take() returned.
  void run(std::byte* scratch, const auto& bar, const auto& take) const {
    const Interruption interruption;
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
    for (std::int64_t item = 0; item < strips_ * parts_; ++item) {
      const std::int64_t part = item % parts_;
      const std::int64_t first_query = item / parts_ * strip_;
      const std::int64_t count = std::min(strip_, search_.queries.rows - first_query);
      const MatrixView<float> across{
          of_threads_.in(scratch) + omp_get_thread_num() * thread_floats_, search_.queries.cols,
          round_up(count, kWidestVector), padded_stride(strip_)};
      transpose_padded(search_.queries.row_block(first_query, count), across);
      std::array<float, kMostStrip> bars{};
      std::array<std::int32_t, kMostStrip> above;
      std::array<std::int32_t, kMostStrip> equal;
      for (std::int64_t i = 0; i < count; ++i) bars[i] = bar(first_query + i, part);
      const std::int64_t last = search_.candidates.rows * (part + 1) / parts_;
      const auto tile_at = [&](std::int64_t first) {
        return search_.candidates.row_block(
            std::min(first, last), std::clamp<std::int64_t>(last - first, 0, kTileCandidates));
      };
      for (std::int64_t first = search_.candidates.rows * part / parts_;
           first < last && !interruption.pending(); first += kTileCandidates) {
        const MatrixView<float> tile = across.row_block(across.rows, tile_at(first).rows);
        multiply(tile_at(first), across, tile, {.ahead = tile_at(first + kTileCandidates)});
        HWY_DYNAMIC_DISPATCH(count_tile)(tile, bars.data(), above.data(), equal.data());
        for (std::int64_t i = 0; i < count; ++i) {
          if (above[i] + equal[i] == 0) continue;
          bars[i] = take(Column{first_query + i, part, static_cast<NodeId>(first),
                                tile.col_block(i, 1), above[i], equal[i]});
        }
      }
    }
    interruption.check();
  }

 private:
  static constexpr std::int64_t kLeastPart = 2048;
  static constexpr std::size_t kMostStrip = 256;

  const CandidateSearch& search_;
  std::int64_t strip_;
  std::int64_t strips_;
  std::int64_t parts_;
  int threads_;
  std::int64_t thread_floats_;
  ScratchLayout::Array<float> of_threads_;
};

void for_each_query(const CandidateSearch& search, std::int64_t cost, int threads,
                    const auto& body) {
  const std::int64_t queries = search.queries.rows;
  Blocks(queries, cost + search.excluded.entries / queries).for_each(threads, [&](Block some) {
    for (std::int64_t query = some.first; query < some.last; ++query) body(query);
  });
}

ExcludedRow excluded_by(const CandidateSearch& search, std::int64_t query) {
  ExcludedRow row = ExcludedRow::of(search.excluded, query, false);
  row.sorted = std::is_sorted(row.ids, row.ids + row.size);
  return row;
}

struct Match {
  float score;
  NodeId candidate;
};

constexpr auto kIsBetter = [](const Match& a, const Match& b) {
  return a.score != b.score ? a.score > b.score : a.candidate < b.candidate;
};

}  // namespace
}  // namespace cpu

// A heap for each query and part keeps the worst of its best on top, and that is its bar.
void CpuBackend::top_k(const TopKArgs& args) {
  const CandidateSearch& search = args.search;
  const std::int64_t k = args.indices.cols;
  ScratchLayout layout;
  const cpu::Sweep sweep(search, threads_, layout);
  const auto all_heaps = layout.add<cpu::Match>(search.queries.rows * sweep.parts() * k);
  const auto all_excluded = layout.add<ExcludedRow>(search.queries.rows);
  std::byte* memory = scratch(layout.bytes());
  const auto heaps_of = [&](std::int64_t query) {
    return std::span(all_heaps.in(memory) + query * sweep.parts() * k, sweep.parts() * k);
  };
  ExcludedRow* excluded = all_excluded.in(memory);
  cpu::for_each_query(search, k, threads_, [&](std::int64_t query) {
    std::ranges::fill(heaps_of(query), cpu::Match{-INFINITY, kNoNode});
    excluded[query] = cpu::excluded_by(search, query);
  });
  const auto take = [&](const cpu::Column& column) {
    const std::span heap = heaps_of(column.query).subspan(column.part * k, k);
    for (NodeId row = 0; column.above > 0 && row < column.scores.rows; ++row) {
      const cpu::Match match{*column.scores.row(row), column.first + row};
      const bool is_better = match.score > heap.front().score;
      if (!is_better || excluded[column.query].contains(match.candidate)) continue;
      std::ranges::pop_heap(heap, cpu::kIsBetter);
      heap.back() = match;
      std::ranges::push_heap(heap, cpu::kIsBetter);
    }
    return heap.front().score;
  };
  sweep.run(
      memory, [](auto...) { return -INFINITY; }, take);
  cpu::for_each_query(search, 8 * k, threads_, [&](std::int64_t query) {
    const std::span all = heaps_of(query);
    std::ranges::sort(all, cpu::kIsBetter);
    std::ranges::transform(all.first(k), args.indices.row(query), &cpu::Match::candidate);
    std::ranges::transform(all.first(k), args.scores.row(query), &cpu::Match::score);
  });
}

// Every candidate is counted, and those that are left out are then taken off.
void CpuBackend::rank_targets(const RankArgs& args) {
  const CandidateSearch& search = args.search;
  const std::int64_t width = search.queries.cols;
  ScratchLayout layout;
  const cpu::Sweep sweep(search, threads_, layout);
  const auto all_halves = layout.add<std::uint32_t>(search.queries.rows * sweep.parts());
  const auto all_own = layout.add<float>(search.queries.rows);
  std::byte* memory = scratch(layout.bytes());
  std::uint32_t* halves = all_halves.in(memory);
  float* own = all_own.in(memory);
  const auto score = [&](std::int64_t query, NodeId candidate) {
    return cpu::chained_dot(search.candidates.row(candidate), search.queries.row(query), width);
  };
  cpu::for_each_query(search, width, threads_, [&](std::int64_t query) {
    const NodeId target = args.targets[query];
    own[query] = in_range(target, search.candidates.rows) ? score(query, target) : NAN;
    std::fill_n(halves + query * sweep.parts(), sweep.parts(), 0);
  });
  const auto take = [&](const cpu::Column& column) {
    std::uint32_t& sum = halves[column.part + column.query * sweep.parts()];
    if (column.equal == 0) sum += 2 * column.above;
    for (NodeId row = 0; column.equal > 0 && row < column.scores.rows; ++row) {
      sum += half_places(args.ties, *column.scores.row(row), column.first + row, own[column.query],
                         args.targets[column.query]);
    }
    return own[column.query];
  };
  sweep.run(
      memory, [&](std::int64_t query, auto) { return own[query]; }, take);
  cpu::for_each_query(search, width, threads_, [&](std::int64_t query) {
    std::uint32_t sum = 0;
    for (std::int64_t part = 0; part < sweep.parts(); ++part)
      sum += halves[part + query * sweep.parts()];
    const ExcludedRow row = cpu::excluded_by(search, query);
    for (std::uint32_t at = 0; at < row.size; ++at) {
      if (!row.is_new(at, search.candidates.rows)) continue;
      sum -= half_places(args.ties, score(query, row.ids[at]), row.ids[at], own[query],
                         args.targets[query]);
    }
    args.ranks[query] = score_counts(own[query]) ? 1 + sum / 2.0 : NAN;
  });
}

}  // namespace hopvec::kernels
#endif
