// Which column of a table names its nodes. The table is at its first row.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "host/io/rows.hpp"
#include "host/io/table.hpp"

namespace hopvec::io {

/// The column with a well-known name for nodes, such as "id".
std::optional<std::size_t> find_node_column(Cells header);
/// The first column, which may be pandas' unnamed index.
std::size_t first_node_column(const Table& table);
/// The same, unless it is that index and another column lists `nodes`: each once, except in
/// `may_repeat`. Throws Error if either could be meant.
std::size_t node_column_by_content(const Table& table, const Names& nodes,
                                   std::optional<std::size_t> may_repeat = {});
/// The column that --node-column or a well-known name chooses.
std::size_t node_column(const Table& table, const NodeTableOptions& options,
                        const std::function<std::size_t()>& otherwise);

/// To follow a summary. Empty without a header.
std::string node_column_note(const Table& table, std::size_t column);

}  // namespace hopvec::io
