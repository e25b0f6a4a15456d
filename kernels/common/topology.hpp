// The steps that make a topology: its edges are listed, sorted by row, and placed, and then its
// rows are scheduled. The transpose is made in the same way from the entries. An index out of range
// is noted and taken as 0, so no step goes out of bounds before the host has heard of it.
#pragma once

#include <cstdint>
#include <limits>

#include "hopvec/ops/topology.hpp"
#include "kernels/common/aggregate.hpp"
#include "kernels/common/row_pieces.hpp"

namespace hopvec::kernels {

/// An edge's place among those given. The loops that are added follow them, by node.
using EdgeId = std::uint32_t;

/// Indices of 32 or of 64 bits.
struct AnyIndices {
  const void* data = nullptr;
  bool wide = false;

  HOPVEC_HOST_DEVICE std::int64_t operator[](std::int64_t at) const {
    return wide ? static_cast<const std::int64_t*>(data)[at]
                : static_cast<const std::int32_t*>(data)[at];
  }
};

/// All that the host learns of a topology. It starts as zero.
struct TopologyFindings {
  FirstPlace bad_row;
  FirstPlace bad_edge;
  std::uint64_t entries;
  std::uint64_t hubs;
  std::uint64_t chunks;
  std::uint64_t most_chunks;
};

/// The entries of a matrix or its transpose, with their edges. Those that were dropped, which are
/// all loops, form one more row.
struct Entries {
  CutRows cut;
  const NodeId* indices = nullptr;
  const EdgeId* edges = nullptr;  ///< Rising in each row of a matrix. Null: entry e is edge e.

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t edge(std::int64_t entry) const {
    return edges == nullptr ? entry : edges[entry];
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE bool dropped(NodeId row) const { return row == cut.rows - 1; }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t length(std::int64_t row) const {
    return cut.offsets[row + 1] - cut.offsets[row];
  }
};

/// A caller's arrays, as COO or CSR.
struct GivenEdges {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t count = 0;
  bool compressed = false;
  AnyIndices row_array;  ///< The offsets if it is compressed, and otherwise each edge's row.
  AnyIndices col_array;
  TopologyFindings* findings = nullptr;

  HOPVEC_HOST_DEVICE NodeId row_of(std::int64_t edge, auto atomics) const {
    if (!compressed) return checked(row_array[edge], rows, edge, atomics);
    return static_cast<NodeId>(
        first_position(static_cast<std::uint32_t>(rows - 1),
                       [&](std::uint32_t row) { return row_array[row + 1] > edge; }));
  }
  HOPVEC_HOST_DEVICE NodeId col_of(std::int64_t edge, auto atomics) const {
    return checked(col_array[edge], cols, edge, atomics);
  }

  /// For each of the rows + 1 offsets.
  HOPVEC_HOST_DEVICE void check_offset(std::int64_t row, auto atomics) const {
    constexpr std::uint64_t kLongestRow = std::numeric_limits<NodeId>::max();
    const std::int64_t begin = row_array[row];
    const std::int64_t end = row < rows ? row_array[row + 1] : count;
    const std::uint64_t size = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
    if (begin > end || size > (row < rows ? kLongestRow : 0) || (row == 0 && begin != 0)) {
      findings->bad_row.note(row, atomics);
    }
  }

 private:
  HOPVEC_HOST_DEVICE NodeId checked(std::int64_t index, std::int64_t bound, std::int64_t edge,
                                    auto atomics) const {
    if (in_range(index, bound)) return static_cast<NodeId>(index);
    findings->bad_edge.note(edge, atomics);
    return 0;
  }
};

/// What the steps below fill. `offsets` ends with the row of dropped entries, and `indices` with
/// its padding.
struct RowArrays {
  std::int64_t rows = 0;
  std::int64_t capacity = 0;  ///< The entries, dropped ones included.
  std::int64_t* offsets = nullptr;
  NodeId* indices = nullptr;
  EdgeId* edges = nullptr;

  /// For a step that writes an offset and an index with each item.
  [[nodiscard]] std::int64_t items() const {
    return capacity + kIndexPadding > rows + 2 ? capacity + kIndexPadding : rows + 2;
  }
  HOPVEC_HOST_DEVICE void write_ends(std::int64_t item) const {
    if (item == rows + 1) offsets[item] = capacity;
    if (in_range(item - capacity, kIndexPadding)) indices[item] = 0;
  }
};

/// For CSR that needs no sorting.
struct CopyRows {
  std::int64_t items;
  GivenEdges given;
  RowArrays to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto atomics) const {
    if (item < given.count) to.indices[item] = given.col_of(item, atomics);
    if (item <= given.rows) {
      given.check_offset(item, atomics);
      to.offsets[item] = given.row_array[item];
    }
    to.write_ends(item);
  }
};

/// Rows of one length. Slot s reads the column first_column + s, or 0 if first_column is 0.
struct LayOutSlots {
  std::int64_t items;
  std::int64_t fanout;
  std::int64_t first_column;
  RowArrays to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    if (item < to.capacity) {
      to.indices[item] = first_column == 0 ? 0 : static_cast<NodeId>(first_column + item);
    }
    if (item <= to.rows) to.offsets[item] = item * fanout;
    to.write_ends(item);
  }
};

/// Entries before they are sorted.
struct Listing {
  std::uint32_t* keys = nullptr;    ///< Their rows.
  std::uint32_t* places = nullptr;  ///< 0, 1, 2 and so on.
  NodeId* columns = nullptr;

  HOPVEC_HOST_DEVICE void write(std::int64_t place, std::int64_t row, NodeId column) const {
    keys[place] = static_cast<std::uint32_t>(row);
    places[place] = static_cast<std::uint32_t>(place);
    columns[place] = column;
  }
};

/// An item is an edge, and for CSR also an offset.
struct ListEdges {
  std::int64_t items;
  GivenEdges given;
  SelfLoops self_loops;
  std::uint64_t* last_loops;  ///< Optional: one more than each row's last own loop, or 0.
  Listing to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t edge, auto atomics) const {
    if (given.compressed && edge <= given.rows) given.check_offset(edge, atomics);
    if (edge >= given.count) return;
    const NodeId row = given.row_of(edge, atomics);
    const NodeId col = given.col_of(edge, atomics);
    if (row == col && last_loops != nullptr) atomics.raise(last_loops + row, edge + 1);
    to.write(edge, row == col && self_loops == SelfLoops::ExactlyOne ? given.rows : row, col);
  }
};

/// An item is a node that has both a row and a column.
struct ListLoops {
  std::int64_t items;
  std::int64_t rows;
  std::int64_t edges;
  SelfLoops self_loops;
  const std::uint64_t* last_loops;
  Listing to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto /*atomics*/) const {
    const bool spare = self_loops == SelfLoops::WhereMissing && last_loops[row] != 0;
    to.write(edges + row, spare ? rows : row, static_cast<NodeId>(row));
  }
};

struct ListTransposed {
  Entries from;
  std::int64_t cols;
  Listing to;

  HOPVEC_HOST_DEVICE void operator()(NodeId row, std::int64_t entry) const {
    const NodeId col = from.indices[entry];
    to.write(entry, from.dropped(row) ? cols : col, from.dropped(row) ? col : row);
  }
};

/// A stable sort by key, which each back end does in its own way. It may overwrite its input.
struct SortPairs {
  std::int64_t items;
  int key_bits;
  std::uint32_t* keys;
  std::uint32_t* values;
  std::uint32_t* sorted_keys;
  std::uint32_t* sorted_values;
  bool repeats;  ///< Whether work space is worth keeping for the next sort.
};

/// After the sort, which has left each entry's place in the listing in `to.edges`.
struct PlaceEntries {
  std::int64_t items;
  const std::uint32_t* sorted_rows;
  const NodeId* listed_columns;
  const EdgeId* listed_edges;  ///< Null if the places are the edges.
  RowArrays to;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    if (item < to.capacity) {
      const std::uint32_t place = to.edges[item];
      to.indices[item] = listed_columns[place];
      if (listed_edges != nullptr) to.edges[item] = listed_edges[place];
    }
    if (item <= to.rows) {
      to.offsets[item] = first_position(static_cast<std::uint32_t>(to.capacity),
                                        [&](std::uint32_t at) { return sorted_rows[at] >= item; });
    }
    to.write_ends(item);
  }
};

/// The order in which rows are taken: hubs first. A CPU needs only those, by rising row.
struct RowOrder {
  static constexpr std::int64_t kLongestShortRow = 32;
  static constexpr std::int64_t kWindowRows = 2048;

  std::int32_t chunk_length = 0;
  bool hubs_only = false;
  /// Not 0 if rows of near ranks read the same columns: how many windows the rows fill.
  std::int64_t local_windows = 0;
  const NodeId* ranks = nullptr;  ///< Optional: below the number of rows, and used in their place.

  /// The rows of a warp or tile should end together, and long rows should start early. Short rows
  /// are sorted only within windows, which keeps whatever locality their ranks have. Where that is
  /// known to be much, all rows keep to their windows, and so do hubs among themselves.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t key(std::int64_t rank, std::int64_t length) const {
    if (local_windows != 0) {
      const std::int64_t window = rank / kWindowRows;
      const std::int64_t whole = local_windows + (window + 1) * (chunk_length + 1) - 1 - length;
      return static_cast<std::uint32_t>(length > chunk_length ? window : whole);
    }
    if (length > chunk_length) return 0;
    if (hubs_only) return 1;
    const std::int64_t window = length > kLongestShortRow ? 0 : rank / kWindowRows;
    return static_cast<std::uint32_t>(1 + window * (kLongestShortRow + 1) + chunk_length - length);
  }
  [[nodiscard]] std::uint32_t largest_key(std::int64_t rows) const { return key(rows, 0); }
};

/// Counts the hubs, and lists the rows for a sort by their keys.
struct SurveyRows {
  std::int64_t items;
  const std::int64_t* offsets;
  RowOrder order;
  std::uint32_t* keys;
  std::uint32_t* rows;
  TopologyFindings* findings;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t row, auto atomics) const {
    // The offsets may still be anything.
    const std::int64_t length = static_cast<std::uint32_t>(
        static_cast<std::uint64_t>(offsets[row + 1]) - static_cast<std::uint64_t>(offsets[row]));
    keys[row] = order.key(order.ranks == nullptr ? row : order.ranks[row], length);
    rows[row] = static_cast<std::uint32_t>(row);
    if (row == items - 1) findings->entries = offsets[items];
    if (length <= order.chunk_length) return;
    if (length > std::numeric_limits<NodeId>::max()) findings->bad_row.note(row, atomics);
    const std::uint64_t chunks = ceil_div(length, order.chunk_length);
    atomics.add(&findings->hubs, 1);
    atomics.add(&findings->chunks, chunks);
    atomics.raise(&findings->most_chunks, chunks);
  }
};

/// An item is a hub: one of the first rows in the order.
struct CountChunks {
  std::int64_t items;
  const std::int64_t* offsets;
  const std::uint32_t* ordered_rows;
  std::int32_t chunk_length;
  std::uint64_t* chunks;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t hub, auto /*atomics*/) const {
    const std::int64_t length = offsets[ordered_rows[hub] + 1] - offsets[ordered_rows[hub]];
    chunks[hub] = length == 0 ? 1 : ceil_div(length, chunk_length);
  }
};

/// An item is a segment. A hub's first chunk writes the hub too.
struct WriteSegments {
  std::int64_t items;
  PlannedRows plan;
  const std::uint32_t* ordered_rows;
  const std::uint64_t* running_chunks;
  Hub* hubs;
  Segment* segments;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    segments[item] =
        item < plan.chunk_count ? chunk(item) : whole_row(item - plan.chunk_count + plan.hub_count);
  }

 private:
  [[nodiscard]] HOPVEC_HOST_DEVICE Segment whole_row(std::int64_t place) const {
    const std::int64_t* ends = plan.csr.offsets + ordered_rows[place];
    return {ends[0], static_cast<NodeId>(ordered_rows[place]),
            static_cast<std::int32_t>(ends[1] - ends[0])};
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE Segment chunk(std::int64_t item) const {
    const std::uint32_t hub = first_position(
        static_cast<std::uint32_t>(plan.hub_count),
        [&](std::uint32_t at) { return running_chunks[at] > static_cast<std::uint64_t>(item); });
    // A spare chunk passes for a second one, at which no merge starts.
    if (hub == plan.hub_count) return {plan.chunk_length, 0, 0};
    const Segment row = whole_row(hub);
    const auto first = static_cast<std::int32_t>(sum_before(running_chunks, hub));
    if (item == first) {
      hubs[hub] = {row.row, row.length, first,
                   static_cast<std::int32_t>(running_chunks[hub]) - first};
    }
    const auto done = static_cast<std::int32_t>((item - first) * plan.chunk_length);
    const std::int32_t left = row.length - done;
    return {row.first + done, row.row, left < plan.chunk_length ? left : plan.chunk_length};
  }
};

/// Where each entry of the transpose stands in its row of the matrix: see MaxBackwardArgs.
struct FindPositions {
  std::int64_t items;
  Entries matrix;
  Entries transpose;
  std::int32_t* positions;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t entry, auto /*atomics*/) const {
    const NodeId row = transpose.indices[entry];
    const std::int64_t first = matrix.cut.offsets[row];
    const std::int64_t edge = transpose.edge(entry);
    const auto reached = [&](std::uint32_t at) { return matrix.edges[first + at] >= edge; };
    positions[entry] = static_cast<std::int32_t>(
        matrix.edges == nullptr
            ? edge - first
            : first_position(static_cast<std::uint32_t>(matrix.length(row)), reached));
  }
};

}  // namespace hopvec::kernels
