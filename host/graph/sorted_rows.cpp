// Placing each edge straight in its row would miss the cache every time. So the edges are first
// dealt into blocks of rows, and each block is then radix-sorted in the cache.
#include "host/graph/sorted_rows.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hopvec {
namespace {

using RowInBlock = std::uint16_t;

struct Arc {
  NodeId target;
  float weight;
  RowInBlock row;
};

template <typename Visit>
void for_each_arc(const EdgeList& edges, const Visit& visit) {
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const NodeId source = edges.sources[edge];
    const NodeId target = edges.targets[edge];
    visit(source, target, edge);
    if (!edges.directed && source != target) visit(target, source, edge);
  }
}

class RowSorter {
 public:
  explicit RowSorter(const EdgeList& edges)
      : node_bits_(std::bit_width(static_cast<std::uint32_t>(edges.nodes))),
        row_bits_(std::clamp(node_bits_ - kBlockBits, 8, 16)),
        weighted_(!edges.weights.empty()),
        csr_{edges.nodes, edges.nodes} {
    deal(edges);
  }

  Csr finish() && {
    csr_.offsets.reserve(csr_.rows + 1);
    for (std::size_t block = 0; block + 1 < block_starts_.size(); ++block) {
      sort_block(block_starts_[block], block_starts_[block + 1]);
      append_rows(std::min(csr_.rows + 1 - std::ssize(csr_.offsets), std::int64_t{1} << row_bits_));
    }
    csr_.indices.resize(csr_.offsets.back());
    csr_.weights.resize(weighted_ ? csr_.offsets.back() : 0);
    if (csr_.indices.size() < rows_.size() - rows_.size() / 8) {
      csr_.indices.shrink_to_fit();
      csr_.weights.shrink_to_fit();
    }
    return std::move(csr_);
  }

 private:
  static constexpr int kBlockBits = 11;
  static constexpr int kWidestDigit = 12;

  void deal(const EdgeList& edges) {
    const int shift = row_bits_;
    block_starts_.resize((edges.nodes >> shift) + 2);
    for_each_arc(edges,
                 [&](NodeId row, NodeId, std::size_t) { ++block_starts_[(row >> shift) + 1]; });
    std::partial_sum(block_starts_.begin(), block_starts_.end(), block_starts_.begin());
    rows_.resize(block_starts_.back());
    csr_.indices.resize(rows_.size());
    csr_.weights.resize(weighted_ ? rows_.size() : 0);
    std::vector<std::int64_t> next = block_starts_;
    for_each_arc(edges, [&](NodeId row, NodeId target, std::size_t edge) {
      const std::int64_t place = next[row >> shift]++;
      rows_[place] = static_cast<RowInBlock>(row & ((1 << shift) - 1));
      csr_.indices[place] = target;
      if (weighted_) csr_.weights[place] = edges.weights[edge];
    });
  }

  void sort_block(std::int64_t first, std::int64_t last) {
    arcs_.resize(last - first);
    for (std::int64_t at = first; at < last; ++at) {
      arcs_[at - first] = {csr_.indices[at], weighted_ ? csr_.weights[at] : 1, rows_[at]};
    }
    const int passes = node_bits_ / (kWidestDigit + 1) + 1;
    const int bits = (node_bits_ + passes - 1) / passes;
    for (int shift = 0; shift < node_bits_; shift += bits) {
      sort_by(bits, [=](const Arc& arc) { return (arc.target >> shift) & ((1 << bits) - 1); });
    }
    sort_by(row_bits_, [](const Arc& arc) { return arc.row; });
  }

  /// Stable. It leaves the end of each digit's run in digit_ends_.
  template <typename Digit>
  void sort_by(int bits, const Digit& digit) {
    digit_ends_.assign((std::size_t{1} << bits) + 1, 0);
    for (const Arc& arc : arcs_) ++digit_ends_[digit(arc) + 1];
    std::partial_sum(digit_ends_.begin(), digit_ends_.end(), digit_ends_.begin());
    spare_.resize(arcs_.size());
    for (const Arc& arc : arcs_) spare_[digit_ends_[digit(arc)]++] = arc;
    arcs_.swap(spare_);
  }

  /// It overwrites only entries that have been sorted.
  void append_rows(std::int64_t count) {
    std::int64_t kept = csr_.offsets.back();
    std::int64_t at = 0;
    for (std::int64_t row = 0; row < count; ++row) {
      while (at < digit_ends_[row]) {
        Arc merged = arcs_[at];
        while (++at < digit_ends_[row] && arcs_[at].target == merged.target) {
          merged.weight = std::max(merged.weight, arcs_[at].weight);
        }
        if (weighted_) csr_.weights[kept] = merged.weight;
        csr_.indices[kept++] = merged.target;
      }
      csr_.offsets.push_back(kept);
    }
  }

  int node_bits_;
  int row_bits_;
  bool weighted_;
  Csr csr_;
  std::vector<RowInBlock> rows_;
  std::vector<std::int64_t> block_starts_;
  std::vector<Arc> arcs_;
  std::vector<Arc> spare_;
  std::vector<std::int64_t> digit_ends_;
};

}  // namespace

Csr sorted_rows(const EdgeList& edges) {
  return RowSorter(edges).finish();
}

}  // namespace hopvec
