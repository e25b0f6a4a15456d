// What all tables with a row for each node share. A table is at its first row here.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "host/io/rows.hpp"
#include "host/io/table.hpp"

namespace hopvec::io {

/// Whether a row heads a table of nodes and their numbers.
bool is_row_header(Cells row, const NodeTableOptions& options);
bool names_answers(std::string_view column_name);
/// Whether its header or --label-column says that it holds labels or a split.
bool holds_answers(const Table& table, std::size_t column, const NodeTableOptions& options);

/// The column with a well-known name for nodes, such as "id".
std::optional<std::size_t> find_node_column(Cells header);
/// The first column, which may be pandas' unnamed index.
std::size_t first_node_column(const Table& table);
/// The same, unless it is that index and another column lists `nodes`: each once, except in
/// `may_repeat`. Throws Error if either could be meant.
std::size_t node_column_by_content(const Table& table, const Names& nodes,
                                   std::optional<std::size_t> may_repeat = {});

/// The column that names the nodes.
struct NodeColumn {
  std::size_t place = 0;
  bool escaped = false;   ///< hopvec may have written the table.
  std::string note = {};  ///< To follow a summary. Empty without a header.

  [[nodiscard]] std::string name(const Table& row) const { return text(row.name(place, "node")); }
  /// A cell as it was before hopvec wrote it.
  [[nodiscard]] std::string text(std::string_view cell) const;
};

/// The one that --node-column or a well-known name chooses, if either does.
NodeColumn node_column(const Table& table, const NodeTableOptions& options,
                       const std::function<std::size_t()>& otherwise);

}  // namespace hopvec::io
