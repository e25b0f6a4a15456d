// Named vectors as word2vec files and as tables.
#pragma once

#include <string>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/io/rows.hpp"
#include "host/io/table.hpp"

namespace hopvec::io {

/// In the file's order.
struct ListedRows {
  std::vector<std::string> names = {};
  HostMatrix<> values = {};
  std::string note = {};

  void clear() {
    names.clear();
    values.values.clear();
  }
};

/// Empty, with nothing read, if the input is not word2vec text or binary.
std::optional<ListedRows> read_word2vec(Input& input);
ListedRows read_row_table(Input& input, const NodeTableOptions& options);
/// Tab-separated numbers with no names and no header.
HostMatrix<> read_bare_table(Input& input);

/// The column with a well-known name for nodes, such as "id".
std::optional<std::size_t> find_node_column(Cells header);
/// The first column, which may be pandas' unnamed index. `table` is at a row.
std::size_t first_node_column(const Table& table);
/// The column that --node-column or a well-known name chooses.
std::size_t node_column(const Table& table, const NodeTableOptions& options, std::size_t otherwise);

}  // namespace hopvec::io
