// A vector for each node: features, or an embedding that was written earlier.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "host/io/graph.hpp"

namespace hopvec::io {

/// For a table with a row for each node.
struct NodeTableOptions {
  TextOptions text = {};
  /// Each is a name in the header or a position from 1.
  std::string node_column = {};
  std::string value_column = {};  ///< Of labels or parts. A table of features leaves it out.
};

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
NamedRows read_rows(const std::filesystem::path& path, const NodeTableOptions& options = {},
                    const RowDecoders& decoders = {});
NamedRows read_rows(Input& input, const NodeTableOptions& options = {},
                    const RowDecoders& decoders = {});

/// Returns each name's earlier place, or nothing if none moved. Throws Error if one is repeated.
std::vector<NodeId> sort_names(std::vector<std::string>& names, const std::string& file,
                               std::string_view advice = {});
/// `values` has a row for each of `names`, which are in any order.
NamedRows named_rows(std::vector<std::string> names, HostMatrix<> values, const std::string& file);

HostMatrix<> to_dense(Features values);
std::int64_t width_of(const Features& values);

/// The same vectors, made dense, and one of zeros for each of `more`, which it lacks.
NamedRows with_zero_rows(NamedRows rows, const Names& more);

/// Makes the graph's nodes those of `features`, which may have nodes that no edge names. Throws
/// Error if a node has no features.
void adopt_nodes(NamedEdges& edges, const NamedRows& features);

}  // namespace hopvec::io
