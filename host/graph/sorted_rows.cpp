// Placing each edge straight in its row would miss the cache every time. So the edges are first
// dealt into blocks of rows, and each block is then radix-sorted in the cache.
#include "host/graph/sorted_rows.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "host/runtime/pieces.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec {
namespace {

using RowInBlock = std::uint16_t;

struct Arc {
  NodeId target;
  float weight;
  RowInBlock row;
};

/// An edge list, which may be turned round.
struct Edges {
  NodeId nodes;
  std::span<const NodeId> sources;
  std::span<const NodeId> targets;
  std::span<const float> weights;
  bool directed;
};

int threads_for(const Edges& edges) {
  constexpr std::int64_t kEdgesPerThread = 1 << 18;
  return static_cast<int>(std::clamp<std::int64_t>(std::ssize(edges.sources) / kEdgesPerThread, 1,
                                                   omp_get_max_threads()));
}

/// Visits the arcs of one of `shares` equal runs of the edges.
template <typename Visit>
void for_each_arc(const Edges& edges, std::size_t share, std::size_t shares, const Visit& visit) {
  const std::size_t last = edges.sources.size() * (share + 1) / shares;
  for (std::size_t edge = edges.sources.size() * share / shares; edge < last; ++edge) {
    const NodeId source = edges.sources[edge];
    const NodeId target = edges.targets[edge];
    visit(source, target, edge);
    if (!edges.directed && source != target) visit(target, source, edge);
  }
}

/// One thread's work space.
struct alignas(64) ArcSorter {
  static constexpr int kWidestDigit = 13;

  void sort(int node_bits, int row_bits) {
    const int passes = node_bits / kWidestDigit + 1;
    const int bits = (node_bits + passes - 1) / passes;
    for (int shift = 0; shift < node_bits; shift += bits) {
      sort_by(bits, [=](const Arc& arc) { return (arc.target >> shift) & ((1 << bits) - 1); });
    }
    sort_by(row_bits, [](const Arc& arc) { return arc.row; });
  }

  /// Stable. It leaves the end of each digit's run in digit_ends.
  template <typename Digit>
  void sort_by(int bits, const Digit& digit) {
    digit_ends.assign((std::size_t{1} << bits) + 1, 0);
    for (const Arc& arc : arcs) ++digit_ends[digit(arc) + 1];
    std::partial_sum(digit_ends.begin(), digit_ends.end(), digit_ends.begin());
    spare.resize(arcs.size());
    for (const Arc& arc : arcs) spare[digit_ends[digit(arc)]++] = arc;
    arcs.swap(spare);
  }

  std::vector<Arc> arcs;
  std::vector<Arc> spare;
  std::vector<std::int64_t> digit_ends;
};

class RowSorter {
 public:
  explicit RowSorter(const Edges& edges)
      : threads_(threads_for(edges)),
        node_bits_(std::bit_width(static_cast<std::uint32_t>(edges.nodes))),
        row_bits_(std::clamp(node_bits_ - kBlockBits, 8, 16)),
        blocks_((edges.nodes >> row_bits_) + 1),
        weighted_(!edges.weights.empty()),
        csr_{edges.nodes, edges.nodes} {
    deal(edges);
  }

  Csr finish() && {
    resize_on_threads(csr_.offsets, csr_.rows + 1);
    sort_blocks();
    std::partial_sum(csr_.offsets.begin(), csr_.offsets.end(), csr_.offsets.begin());
    close_gaps(csr_.indices);
    if (weighted_) close_gaps(csr_.weights);
    return std::move(csr_);
  }

 private:
  static constexpr int kBlockBits = 11;

  [[nodiscard]] std::int64_t first_row(std::int64_t block) const {
    return std::min(block << row_bits_, csr_.rows);
  }

  void deal(const Edges& edges) {
    const int shift = row_bits_;
    std::vector places(threads_, std::vector<std::int64_t>(blocks_));
#pragma omp parallel for num_threads(threads_)
    for (int share = 0; share < threads_; ++share) {
      std::int64_t* const counts = places[share].data();
      for_each_arc(edges, share, threads_,
                   [=](NodeId row, NodeId, std::size_t) { ++counts[row >> shift]; });
    }
    std::int64_t arcs = 0;
    for (std::int64_t block = 0; block < blocks_; ++block) {
      for (auto& counts : places) arcs += std::exchange(counts[block], arcs);
      block_starts_.push_back(arcs);
    }
    const auto allocate = [&](auto& values) { resize_on_threads(values, arcs); };
    allocate(rows_);
    allocate(csr_.indices);
    if (weighted_) allocate(csr_.weights);
#pragma omp parallel for num_threads(threads_)
    for (int share = 0; share < threads_; ++share) {
      std::int64_t* const next = places[share].data();
      for_each_arc(edges, share, threads_, [&](NodeId row, NodeId target, std::size_t edge) {
        const std::int64_t place = next[row >> shift]++;
        rows_[place] = static_cast<RowInBlock>(row & ((1 << shift) - 1));
        csr_.indices[place] = target;
        if (weighted_) csr_.weights[place] = edges.weights[edge];
      });
    }
  }

  void sort_blocks() {
    // An exception must not leave a thread, so all their room is reserved here.
    std::int64_t largest = 0;
    for (std::int64_t block = 0; block < blocks_; ++block) {
      largest = std::max(largest, block_starts_[block + 1] - block_starts_[block]);
    }
    std::vector<ArcSorter> sorters(threads_);
    for (ArcSorter& sorter : sorters) {
      sorter.arcs.reserve(largest);
      sorter.spare.reserve(largest);
      sorter.digit_ends.reserve((std::size_t{1} << std::max(row_bits_, ArcSorter::kWidestDigit)) +
                                1);
    }
    const kernels::Interruption interruption;
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
    for (std::int64_t block = 0; block < blocks_; ++block) {
      if (interruption.pending()) continue;
      ArcSorter& sorter = sorters[omp_get_thread_num()];
      sorter.arcs.resize(block_starts_[block + 1] - block_starts_[block]);
      std::int64_t at = block_starts_[block];
      for (Arc& arc : sorter.arcs) {
        arc = {csr_.indices[at], weighted_ ? csr_.weights[at] : 1, rows_[at]};
        ++at;
      }
      sorter.sort(node_bits_, row_bits_);
      merge_repeats(block, sorter);
    }
    interruption.check();
  }

  /// Writes the block's rows back from its start, and their lengths in place of the offsets.
  void merge_repeats(std::int64_t block, const ArcSorter& sorted) {
    std::int64_t kept = block_starts_[block];
    std::int64_t at = 0;
    for (std::int64_t row = first_row(block); row < first_row(block + 1); ++row) {
      const std::int64_t start = kept;
      for (const std::int64_t end = sorted.digit_ends[row - first_row(block)]; at < end;) {
        Arc merged = sorted.arcs[at];
        while (++at < end && sorted.arcs[at].target == merged.target) {
          merged.weight = std::max(merged.weight, sorted.arcs[at].weight);
        }
        if (weighted_) csr_.weights[kept] = merged.weight;
        csr_.indices[kept++] = merged.target;
      }
      csr_.offsets[row + 1] = kept - start;
    }
  }

  template <typename T>
  void close_gaps(std::vector<T>& values) const {
    for (std::int64_t block = 0; block < blocks_; ++block) {
      const std::int64_t to = csr_.offsets[first_row(block)];
      if (to == block_starts_[block]) continue;
      const auto from = values.begin() + block_starts_[block];
      std::copy(from, from + (csr_.offsets[first_row(block + 1)] - to), values.begin() + to);
    }
    const std::size_t arcs = values.size();
    values.resize(csr_.offsets.back());
    if (values.size() >= arcs - arcs / 8) return;
    std::vector<T> fitted;
    reserve_on_threads(fitted, values.size());
    fitted.assign(values.begin(), values.end());
    values.swap(fitted);
  }

  int threads_;
  int node_bits_;
  int row_bits_;
  std::int64_t blocks_;
  bool weighted_;
  Csr csr_;
  std::vector<RowInBlock> rows_;
  std::vector<std::int64_t> block_starts_ = {0};
};

}  // namespace

Csr sorted_rows(const EdgeList& edges) {
  return RowSorter({edges.nodes, edges.sources, edges.targets, edges.weights, edges.directed})
      .finish();
}

Csr sorted_incoming_rows(const EdgeList& edges) {
  return RowSorter({edges.nodes, edges.targets, edges.sources, edges.weights, edges.directed})
      .finish();
}

}  // namespace hopvec
