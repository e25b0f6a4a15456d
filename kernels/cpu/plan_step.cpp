// The steps that build plans. Threads take blocks of pieces in turn, and go through each in order.
#include "kernels/common/plan_step.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <numeric>
#include <type_traits>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/link_arcs.hpp"
#include "kernels/cpu/routes.hpp"
#include "kernels/cpu/sort_pairs.hpp"

namespace hopvec::kernels {
namespace {

struct SharedAtomics {
  static std::uint64_t raise(std::uint64_t* place, std::uint64_t value) {
    return replace_if(std::greater(), place, value);
  }
  static std::uint32_t lower(std::uint32_t* place, std::uint32_t value) {
    return replace_if(std::less(), place, value);
  }
  static std::uint64_t add(std::uint64_t* place, std::uint64_t value) {
    return std::atomic_ref(*place).fetch_add(value, std::memory_order_relaxed);
  }

 private:
  template <typename T>
  static T replace_if(auto better, T* place, T value) {
    const std::atomic_ref<T> shared(*place);
    T held = shared.load(std::memory_order_relaxed);
    while (better(value, held) &&
           !shared.compare_exchange_weak(held, value, std::memory_order_relaxed)) {
    }
    return held;
  }
};

// Steps that read at random, through a permutation, run twice as fast if they ask ahead. GCC
// drops a call that only prefetches, unless it is inlined first.
constexpr std::int64_t kAhead = 48;

[[gnu::always_inline]] inline void prefetch_value(const Entries& entries, const EdgeValues& values,
                                                  std::int64_t entry) {
  if (values.given == nullptr || entries.edges == nullptr) return;
  __builtin_prefetch(values.given + std::min<std::int64_t>(entries.edges[entry], values.edges));
}

void prefetch(const auto& /*step*/, std::int64_t /*item*/) {}

[[gnu::always_inline]] inline void prefetch(const ArrangeValues& step, std::int64_t entry) {
  prefetch_value(step.entries, step.values, entry);
}

[[gnu::always_inline]] inline void prefetch(const GcnWeights& body, std::int64_t entry) {
  prefetch_value(body.entries, body.values, entry);
}

void run_piece(const auto& step, const Piece& piece) {
  step(piece, SharedAtomics{});
}

template <typename Body>
void run_piece(const ForEachEntry<Body>& step, const Piece& piece) {
  for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
    if (entry + kAhead < step.cut.entries) prefetch(step.body, entry + kAhead);
    step.body(piece.row, entry);
  }
}

/// The step is a copy, so that the compiler knows that no store changes it.
template <typename Step>
void run_block(const Step step, std::int64_t first, std::int64_t last) {
  const CutRows& cut = step.cut;
  std::int64_t id = first;
  for (NodeId row = cut.row_with(first); id < last; ++row) {
    const std::int64_t next_row_id = cut.first_piece(row + 1);
    const bool alone = cut.first_piece(row) >= first && next_row_id <= last;
    for (const std::int64_t end = std::min(next_row_id, last); id < end; ++id) {
      Piece piece = cut.piece(row, id);
      piece.alone = alone;
      run_piece(step, piece);
    }
  }
}

template <typename Step>
void run(const Step& step, int threads) {
  constexpr std::int64_t kBlockPieces = 1024;
  constexpr std::int64_t kLeastSharedWork = 16384;
  const std::int64_t pieces = step.cut.pieces();
  if (pieces <= kBlockPieces || step.cut.rows + step.cut.entries < kLeastSharedWork)
    return run_block(step, 0, pieces);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::int64_t first = 0; first < pieces; first += kBlockPieces) {
    run_block(step, first, std::min(first + kBlockPieces, pieces));
  }
}

template <ItemStep Step>
void run(const Step& step, int threads) {
  std::int64_t cost = 1;
  if constexpr (requires { step.cost(); }) cost = step.cost();
  Blocks(step.items, cost).for_each(threads, [&](Block items) {
    const Step own = step;
    for (std::int64_t item = items.first; item < items.last; ++item) {
      if (item + kAhead < items.last) prefetch(own, item + kAhead);
      own(item, SharedAtomics{});
    }
  });
}

/// to[i] = from[places[i]], where `to` may be `places`.
template <typename T>
void gather(const T* from, const EdgeId* places, Block items, T* to) {
  std::int64_t item = items.first;
  for (; item + kAhead < items.last; ++item) {
    __builtin_prefetch(from + places[item + kAhead]);
    to[item] = from[places[item]];
  }
  for (; item < items.last; ++item) to[item] = from[places[item]];
}

/// A GPU searches for each row's offset. One walk over the sorted rows takes a CPU far less.
void run(const PlaceEntries& step, int threads) {
  const RowArrays to = step.to;
  const std::uint32_t* const rows = step.sorted_rows;
  Blocks(to.capacity, 1).for_each(threads, [&](Block entries) {
    gather(step.listed_columns, to.edges, entries, to.indices);
    if (step.listed_edges != nullptr) gather(step.listed_edges, to.edges, entries, to.edges);
    std::int64_t row = entries.first == 0 ? 0 : rows[entries.first - 1] + 1;
    for (std::int64_t entry = entries.first; entry < entries.last; ++entry) {
      while (row <= rows[entry]) to.offsets[row++] = entry;
    }
  });
  const std::int64_t filled = to.capacity == 0 ? 0 : rows[to.capacity - 1] + 1;
  std::fill(to.offsets + filled, to.offsets + to.rows + 2, to.capacity);
  std::fill_n(to.indices + to.capacity, kIndexPadding, 0);
}

/// Each band sweeps the whole of a matrix's weights. So blocks are taken in the order of what they
/// read, which brings the weights from memory once for all bands.
void arrange(Backend& backend, const ArrangeValues& step, int threads) {
  if (step.routes != nullptr) return cpu::follow_routes(backend, step, threads);
  const EdgeId* const edges = step.entries.edges;
  const bool only_moves = edges != nullptr && step.values.given != nullptr &&
                          step.mean_offsets == nullptr && step.items == step.values.edges;
  if (!only_moves) return run(step, threads);
  constexpr std::int64_t kMostBlocks = 2048;
  constexpr std::int64_t kLeastBlock = 8192;
  const std::int64_t count = std::clamp<std::int64_t>(step.items / kLeastBlock, 1, kMostBlocks);
  const auto start = [&](std::int64_t block) { return block * step.items / count; };
  std::array<std::int64_t, kMostBlocks> order;
  const auto end = order.begin() + count;
  std::iota(order.begin(), end, 0);
  std::ranges::sort(order.begin(), end, {},
                    [&](std::int64_t block) { return edges[start(block)]; });
  Blocks(count, kLeastBlock).for_each(threads, [&](Block turns) {
    for (std::int64_t turn = turns.first; turn < turns.last; ++turn) {
      const std::int64_t block = order[turn];
      gather(step.values.given, edges, {block, start(block), start(block + 1)}, step.weights);
    }
  });
}

void run(const LinkArcs& step, int threads) {
  link_arcs(step, threads);
}

/// The first piece of a row sorts all of it.
struct SortRow {
  CutRows cut;
  const SortRowsArgs& args;

  void operator()(const Piece& piece, SharedAtomics /*atomics*/) const {
    if (piece.id != piece.row_id) return;
    const NodeId* nodes = args.nodes + piece.row_begin;
    NodeId* sorted = args.sorted_nodes + piece.row_begin;
    const auto size = static_cast<NodeId>(piece.row_size());
    if (args.weights == nullptr) {
      std::copy_n(nodes, size, sorted);
      if (!std::is_sorted(sorted, sorted + size)) std::sort(sorted, sorted + size);
      return;
    }
    // Positions are sorted in the result's own memory, and then replaced by their nodes.
    for (NodeId position = 0; position < size; ++position) sorted[position] = position;
    const auto key = [=](NodeId position) {
      return std::int64_t{nodes[position]} << 32 | position;
    };
    if (!std::is_sorted(nodes, nodes + size)) std::ranges::sort(sorted, sorted + size, {}, key);
    for (NodeId place = 0; place < size; ++place) {
      args.sorted_weights[piece.row_begin + place] = args.weights[piece.row_begin + sorted[place]];
      sorted[place] = nodes[sorted[place]];
    }
  }
};

}  // namespace

void CpuBackend::plan_step(const PlanStepArgs& args) {
  const auto run_any = [&]<typename Step>(const Step& step) {
    if constexpr (std::is_same_v<Step, SortPairs>) {
      sort_pairs(*this, step, threads_);
    } else if constexpr (std::is_same_v<Step, ArrangeValues>) {
      arrange(*this, step, threads_);
    } else {
      run(step, threads_);
    }
  };
  std::visit(run_any, args.step);
}

void CpuBackend::sort_rows(const SortRowsArgs& args) {
  run(SortRow{args.cut, args}, threads_);
}

}  // namespace hopvec::kernels
