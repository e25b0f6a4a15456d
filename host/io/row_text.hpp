// Named vectors as word2vec files and as tables.
#pragma once

#include <string>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/io/node_column.hpp"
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

bool is_row_header(Cells row, const NodeTableOptions& options);
/// Whether its header or --label-column says that it holds labels or a split.
bool holds_answers(const Table& table, std::size_t column, const NodeTableOptions& options);

}  // namespace hopvec::io
