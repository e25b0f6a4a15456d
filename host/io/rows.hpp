// A vector for each node: features, or an embedding that was written earlier.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "host/io/names.hpp"
#include "host/io/sample.hpp"

namespace hopvec::io {

/// For a table with a row for each node.
struct NodeTableOptions {
  TextOptions text = {};
  /// Each is a name in the header or a position from 1.
  std::string node_column = {};
  std::string value_column = {};  ///< Of labels or parts. A table of features leaves it out.
};

/// In the file's order.
struct ListedRows {
  std::vector<std::string> names = {};
  HostMatrix<> values = {};
  std::string note = {};
};

/// In the order of their names.
struct NamedRows {
  std::string file = {};
  Names names = {};
  Features values = {};     ///< Row i belongs to names[i].
  bool positional = false;  ///< The file names no row.
  std::string note = {};    ///< How it was read, to follow a summary.
};

class Array;

/// What is left empty takes finite numbers as they are.
struct RowDecoders {
  std::function<NamedRows(Input&)> table = {};
  std::function<std::vector<float>(Array&&)> array = {};
};

/// Reads .npy, .npz, Matrix Market, word2vec, or a table of names and numbers. The rows of a .npy
/// or .tsv file take their names from its companion (see names_file()), if there is one.
NamedRows read_rows(Input& input, const NodeTableOptions& options = {},
                    const RowDecoders& decoders = {});
NamedRows read_rows(const std::filesystem::path& path, const NodeTableOptions& options = {});
/// Empty, with nothing read, if the input is not word2vec text or binary.
std::optional<ListedRows> read_word2vec(Input& input);

/// Returns each name's earlier place, or nothing if none moved. Throws Error if one is repeated.
std::vector<NodeId> sort_names(std::vector<std::string>& names, const std::string& file,
                               std::string_view advice = {});
NamedRows sort_by_name(ListedRows rows, const std::string& file);

HostMatrix<> to_dense(Features values);
std::int64_t width_of(const Features& values);

}  // namespace hopvec::io
