// The steps that help a GPU's L2 with a matrix that has no communities. They change no result.
#pragma once

#include <cstdint>

#include "kernels/common/aggregate.hpp"

namespace hopvec::kernels {

/// An item is a chunk. Chunks that start at near columns read many of the same rows.
struct ListChunks {
  std::int64_t items;
  PlannedRows rows;
  std::uint32_t* keys;
  std::uint32_t* chunks;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t chunk, auto /*atomics*/) const {
    keys[chunk] = rows.csr.indices[rows.segments[chunk].first];
    chunks[chunk] = static_cast<std::uint32_t>(chunk);
  }
};

/// An item is an entry.
struct CountReads {
  std::int64_t items;
  const NodeId* indices;
  std::uint64_t* reads;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t entry, auto atomics) const {
    atomics.add(reads + indices[entry], 1);
  }
};

/// An item is a column. The most-read ones get the lowest keys.
struct ListColumns {
  static constexpr std::uint32_t kLargestKey = 0xFFFF;

  std::int64_t items;
  const std::uint64_t* reads;
  std::uint32_t* keys;
  std::uint32_t* columns;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t col, auto /*atomics*/) const {
    keys[col] = reads[col] < kLargestKey ? kLargestKey - static_cast<std::uint32_t>(reads[col]) : 0;
    columns[col] = static_cast<std::uint32_t>(col);
  }
};

/// An item is an entry, or of the padding.
struct MarkHotColumns {
  std::int64_t items;
  const NodeId* indices;
  const NodeId* ranks;
  std::int64_t hot_columns;
  NodeId* marked;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t entry, auto /*atomics*/) const {
    marked[entry] = indices[entry] + (ranks[indices[entry]] < hot_columns ? kHot : 0);
  }
};

}  // namespace hopvec::kernels
