// Shares the tiles of skip-gram among threads. The fast mode gives each thread its own walks, and
// lets it write any row without a lock. The deterministic mode goes in rounds of one tile from each
// of a fixed number of walks: threads measure a part of the tiles each, and then step a part of the
// rows each, so that a row's steps are added in one order at any thread count.
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/interruption.hpp"
#include "kernels/cpu/skipgram_tile.hpp"

namespace hopvec::kernels {
namespace {

using cpu::TileTables;
using cpu::TileWork;

/// Hands a thread the tiles of the walks that it claims.
template <typename Args>
class TileSource {
 public:
  TileSource(const Args& args, std::atomic<std::int64_t>& claimed, Interruption interruption)
      : args_(args), claimed_(claimed), interruption_(interruption) {}

  /// It has no positions once every walk is claimed.
  Tile next() {
    tile_ = tile_at(args_, tile_.walk, tile_.length, tile_.start + kTilePositions);
    while (tile_.positions == 0) {
      if (walk_ % kWalksPerClaim == 0) {
        walk_ = claimed_.fetch_add(kWalksPerClaim, std::memory_order_relaxed);
      }
      if (walk_ >= walk_count(args_) || interruption_.pending()) break;
      tile_ = tile_at(args_, walk_, walk_length(args_, walk_), 0);
      ++walk_;
    }
    return tile_;
  }

 private:
  static constexpr int kWalksPerClaim = 8;

  const Args& args_;
  std::atomic<std::int64_t>& claimed_;
  Interruption interruption_;
  std::int64_t walk_ = 0;
  Tile tile_;
};

/// Each thread has two TileWorks, to plan a tile ahead.
void train_lock_free(const auto& args, const TileTables& tables, std::span<TileWork> works,
                     int threads) {
  std::atomic<std::int64_t> claimed = 0;
  const Interruption interruption;
#pragma omp parallel num_threads(threads)
  {
    TileSource source(args, claimed, interruption);
    TileWork* work = &works[2 * omp_get_thread_num()];
    TileWork* next = work + 1;
    Tile tile = source.next();
    if (tile.positions > 0) cpu::plan_tile(args, tile, *work);
    while (tile.positions > 0) {
      tile = source.next();
      if (tile.positions > 0) cpu::plan_tile(args, tile, *next);
      cpu::measure_tile(tables, *work, tile.positions > 0 ? *next : *work, true);
      cpu::step_tile(tables, *work, {});
      std::swap(work, next);
    }
  }
}

/// Measures the tiles at `start` of consecutive walks from `first_walk`.
void measure_round(const auto& args, const TileTables& tables, std::span<TileWork> works,
                   std::int64_t first_walk, int start) {
  TileWork* planned = nullptr;
  std::int64_t walk = first_walk;
  for (TileWork& work : works) {
    if (start == 0) work.tile.length = walk < walk_count(args) ? walk_length(args, walk) : 0;
    work.tile = tile_at(args, walk++, work.tile.length, start);
    if (work.tile.positions == 0) continue;
    cpu::plan_tile(args, work.tile, work);
    if (planned != nullptr) cpu::measure_tile(tables, *planned, work, false);
    planned = &work;
  }
  if (planned != nullptr) cpu::measure_tile(tables, *planned, *planned, false);
}

void train_in_rounds(const auto& args, const TileTables& tables, std::span<TileWork> works,
                     int threads) {
  const Interruption interruption;
  bool abandoned = false;  // Written before a round's first barrier and read after it.
  const auto take_part = [&] {
    const cpu::RowShare share{omp_get_thread_num(), omp_get_num_threads()};
    const std::int64_t begin = std::ssize(works) * share.thread / share.threads;
    const std::int64_t end = std::ssize(works) * (share.thread + 1) / share.threads;
    for (std::int64_t first = 0; first < walk_count(args); first += std::ssize(works)) {
      bool unfinished = true;
      for (int start = 0; unfinished; start += kTilePositions) {
        measure_round(args, tables, works.subspan(begin, end - begin), first + begin, start);
        if (share.thread == 0 && interruption.pending()) abandoned = true;
#pragma omp barrier
        if (abandoned) return;
        unfinished = false;
        for (const TileWork& work : works) {
          if (work.tile.positions > 0) cpu::step_tile(tables, work, share);
          unfinished = unfinished || start + kTilePositions < work.tile.length;
        }
#pragma omp barrier
      }
    }
  };
#pragma omp parallel num_threads(threads)
  take_part();
}

/// `caps_of` is given how many walks go side by side, and room for `counts` of a census.
void train(Backend& backend, int threads, const auto& args, std::int64_t counts,
           const auto& caps_of) {
  // Fewer tiles take less time than the barriers of their round.
  constexpr int kRoundTilesPerThread = 4;
  const bool in_rounds = backend.options().deterministic;
  const int side_by_side =
      walks_side_by_side(args, in_rounds ? kHostRoundWalks : threads, in_rounds);
  const int count = in_rounds ? side_by_side : 2 * side_by_side;

  const cpu::TileLayout tile_layout(most_tile_targets(args), args.embeddings.cols);
  ScratchLayout layout;
  const auto visits = layout.add<std::uint32_t>(counts);
  const auto headers = layout.add<TileWork>(count);
  const auto arrays = layout.add<std::byte>(count * tile_layout.bytes());
  std::byte* memory = backend.scratch(layout.bytes());
  const std::span works(headers.in(memory), count);
  for (int i = 0; i < count; ++i) {
    std::construct_at(&works[i], tile_layout.in(arrays.in(memory) + i * tile_layout.bytes()));
  }

  const TileTables tables{args.embeddings, args.contexts, caps_of(side_by_side, visits.in(memory)),
                          args.totals != nullptr};
  if (in_rounds) {
    train_in_rounds(args, tables, works,
                    std::clamp(side_by_side / kRoundTilesPerThread, 1, threads));
  } else {
    train_lock_free(args, tables, works, side_by_side);
  }
  Interruption().check();
  if (args.totals == nullptr) return;
  for (const TileWork& work : works) {
    args.totals[0] += work.loss;
    args.totals[1] += work.pairs;
  }
}

}  // namespace

void CpuBackend::skipgram(const SkipGramArgs& args) {
  train(*this, threads_, args, args.embeddings.rows, [&](int side_by_side, std::uint32_t* visits) {
    const RateCap cap = take_census(args, side_by_side, visits);
    return TileCaps{cap, cap};
  });
}

void CpuBackend::skipgram_bucket(const BucketArgs& args) {
  train(*this, threads_, args, 0,
        [&](int side_by_side, std::uint32_t* /*visits*/) { return tile_caps(args, side_by_side); });
}

}  // namespace hopvec::kernels
