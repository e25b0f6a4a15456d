// A table of features as it is written, before its columns are given a meaning.
#pragma once

#include <string>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/io/column_words.hpp"
#include "host/io/rows.hpp"

namespace hopvec::io {

/// Every column but the node's and pandas' index, with the rows in the file's order.
struct FeatureCells {
  std::string file = {};
  std::vector<std::string> nodes = {};
  std::string node_note = {};  ///< Which column names them, to follow a summary.
  bool has_header = false;
  struct Column {
    std::string name;
    std::string description;
    bool holds_answers = false;  ///< Its header or --label-column says so. Its cells are not read.
    ColumnWords words;
  };
  std::vector<Column> columns = {};
  HostMatrix<double> numbers = {};

  [[nodiscard]] MatrixView<double> numbers_of(std::size_t column) {
    return {numbers.values.data() + column, numbers.rows, 1, numbers.cols};
  }
};

/// `nodes` are the graph's, which tell the column that names them.
FeatureCells read_feature_cells(Input& input, const Names& nodes, const NodeTableOptions& options);

}  // namespace hopvec::io
