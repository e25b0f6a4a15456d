// Placing each entry straight in its row would miss the cache every time. So the entries are first
// dealt into blocks of rows, and each block is then radix-sorted in the cache.
#include "host/graph/sorted_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/runtime/pieces.hpp"

namespace hopvec {
namespace {

using RowInBlock = std::uint16_t;

/// How the indices and weights of a matrix lie after they were dealt.
struct Blocks {
  int row_bits;
  std::vector<std::int64_t> starts = {0};
  std::vector<RowInBlock> rows = {};  ///< Of each entry.

  [[nodiscard]] std::int64_t count() const { return std::ssize(starts) - 1; }
};

int bits_of(std::int64_t count) {
  return static_cast<int>(std::bit_width<std::uint64_t>(count));
}

/// Within a block, the entries keep their order.
Blocks deal(const ListedEntries& listed, Csr& csr) {
  constexpr int kBlockBits = 11;
  constexpr std::int64_t kMostShares = 128;
  const int shift = std::clamp(bits_of(listed.rows) - kBlockBits, 8, 16);
  const std::int64_t count = std::ssize(listed.row);
  const std::int64_t share = std::max<std::int64_t>(1 << 18, count / kMostShares + 1);
  // Each share of the list has a cursor in each block. The first pass only advances them from 0.
  std::vector cursors(count / share + 1, std::vector<std::int64_t>((listed.rows >> shift) + 1));
  const auto pass = [&](const auto& place) {
    for_each_piece(count, share, [&, shift, listed](std::int64_t first, std::int64_t last) {
      std::int64_t* const next = cursors[first / share].data();
      for (std::int64_t entry = first; entry < last; ++entry) {
        const NodeId row = listed.row[entry];
        const NodeId col = listed.col[entry];
        place(next[row >> shift]++, row, col, entry);
        if (listed.symmetric && row != col) place(next[col >> shift]++, col, row, entry);
      }
    });
  };
  pass([](auto...) {});
  Blocks blocks{shift};
  std::int64_t total = 0;
  for (std::size_t block = 0; block < cursors.front().size(); ++block) {
    for (auto& own : cursors) total += std::exchange(own[block], total);
    blocks.starts.push_back(total);
  }
  resize_on_threads(blocks.rows, total);
  resize_on_threads(csr.indices, total);
  resize_on_threads(csr.weights, listed.weights.empty() ? 0 : total);
  pass([&, shift](std::int64_t at, NodeId row, NodeId col, std::int64_t entry) {
    blocks.rows[at] = static_cast<RowInBlock>(row & ((1 << shift) - 1));
    csr.indices[at] = col;
    if (!listed.weights.empty()) csr.weights[at] = listed.weights[entry];
  });
  return blocks;
}

struct Entry {
  NodeId col;
  float weight;
  RowInBlock row;
};

/// Stable.
template <typename Digit>
void sort_by(int bits, const Digit& digit, std::vector<Entry>& entries, std::vector<Entry>& spare) {
  std::vector<std::int64_t> next((std::size_t{1} << bits) + 1);
  for (const Entry& entry : entries) ++next[digit(entry) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  spare.resize(entries.size());
  for (const Entry& entry : entries) spare[next[digit(entry)]++] = entry;
  entries.swap(spare);
}

/// Writes each block's rows back from its start, and their lengths in place of the offsets.
void sort_blocks(const Blocks& blocks, std::int64_t first, std::int64_t last, Repeats repeats,
                 Csr& csr) {
  constexpr int kWidestDigit = 13;
  const int col_bits = bits_of(csr.cols);
  const int passes = col_bits / kWidestDigit + 1;
  const int bits = (col_bits + passes - 1) / passes;
  const bool weighted = !csr.weights.empty();
  const bool adds = repeats == Repeats::AddUp;
  std::vector<Entry> entries;
  std::vector<Entry> spare;
  for (std::int64_t block = first; block < last; ++block) {
    entries.resize(blocks.starts[block + 1] - blocks.starts[block]);
    for (std::int64_t at = blocks.starts[block]; Entry & entry : entries) {
      entry = {csr.indices[at], weighted ? csr.weights[at] : 1, blocks.rows[at]};
      ++at;
    }
    for (int shift = 0; shift < col_bits; shift += bits) {
      const auto digit = [=](const Entry& e) { return (e.col >> shift) & ((1 << bits) - 1); };
      sort_by(bits, digit, entries, spare);
    }
    sort_by(
        blocks.row_bits, [](const Entry& e) { return e.row; }, entries, spare);

    std::int64_t kept = blocks.starts[block];
    for (auto entry = entries.begin(); entry != entries.end(); ++kept) {
      Entry merged{entry->col, adds ? 0 : -INFINITY, entry->row};
      for (; entry != entries.end() && entry->col == merged.col && entry->row == merged.row;
           ++entry) {
        merged.weight =
            adds ? merged.weight + entry->weight : std::max(merged.weight, entry->weight);
      }
      ++csr.offsets[(block << blocks.row_bits) + merged.row + 1];
      csr.indices[kept] = merged.col;
      if (weighted) csr.weights[kept] = merged.weight;
    }
  }
}

/// Repeats have left room at the end of each block.
template <typename T>
void close_gaps(const Blocks& blocks, const Csr& csr, std::vector<T>& values) {
  const auto start = [&](std::int64_t block) {
    return csr.offsets[std::min(block << blocks.row_bits, csr.rows)];
  };
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    if (start(block) == blocks.starts[block]) continue;
    const auto from = values.begin() + blocks.starts[block];
    std::copy(from, from + (start(block + 1) - start(block)), values.begin() + start(block));
  }
  const std::size_t dealt = values.size();
  values.resize(csr.offsets.back());
  if (values.size() >= dealt - dealt / 8) return;
  std::vector<T> fitted;
  reserve_on_threads(fitted, values.size());
  fitted.assign(values.begin(), values.end());
  values.swap(fitted);
}

}  // namespace

Csr sorted_rows(const ListedEntries& listed, Repeats repeats) {
  constexpr std::int64_t kEntriesInPiece = 1 << 19;
  Csr csr{listed.rows, listed.cols};
  const Blocks blocks = deal(listed, csr);
  resize_on_threads(csr.offsets, csr.rows + 1);
  const std::int64_t length = 1 + blocks.count() * kEntriesInPiece / (blocks.starts.back() + 1);
  for_each_piece(blocks.count(), length, [&](std::int64_t first, std::int64_t last) {
    sort_blocks(blocks, first, last, repeats, csr);
  });
  std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
  close_gaps(blocks, csr, csr.indices);
  if (!csr.weights.empty()) close_gaps(blocks, csr, csr.weights);
  return csr;
}

}  // namespace hopvec
