// Reads edges from any of the formats in docs/formats.md.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/io/names.hpp"
#include "host/io/sample.hpp"

namespace hopvec::io {

/// In the order of the words of --format. Matrix Market and .npz files are always known by their
/// content.
enum class GraphFormat {
  Auto,
  EdgeList,       ///< A row for each edge, as text or a NumPy array.
  AdjacencyList,  ///< A node and its neighbours on each line.
  EdgeIndex,      ///< A NumPy array with a column for each edge.
  Matrix          ///< A NumPy array with a row for each source and a column for each target.
};

struct GraphOptions {
  bool directed = false;
  bool weighted = false;  ///< Implied by weight_column.
  bool negative_weights = false;
  GraphFormat format = GraphFormat::Auto;
  TextOptions text = {};
  /// Each is a name in the header or a position from 1.
  std::string source_column = {};
  std::string target_column = {};
  std::string weight_column = {};  ///< Or the key in NetworkX's attributes.
  /// Whether sources and targets are different nodes, whatever their names. See sides.hpp.
  std::optional<bool> bipartite = {};
  std::optional<int> count_from = {};  ///< The name of a matrix's first row: 0, if unset, or 1.
  std::string relation_column = {};
  std::string time_column = {};
  bool typed = false;        ///< Each edge must have a relation. Implied by relation_column.
  bool keeps_lines = false;  ///< With the next, see EdgeDetails.
  bool keeps_rows = false;
  /// The names of the relations, if a model knows them. They then show which column is theirs.
  std::vector<std::string> known_relations = {};

  [[nodiscard]] bool chooses_columns() const {
    return !(source_column + target_column + weight_column + relation_column + time_column).empty();
  }
  [[nodiscard]] bool reads_relations() const { return typed || !relation_column.empty(); }
};

/// What a file says of each edge beside its ends and its weight, as far as the options ask.
struct EdgeDetails {
  std::vector<NodeId> relations = {};
  Names relation_names = {};
  std::vector<double> times = {};
  std::vector<std::int64_t> lines = {};             ///< Only of text.
  std::vector<std::vector<std::string>> rows = {};  ///< Likewise, and all their cells.
  std::vector<std::string> header = {};
};

/// Edges as a file lists them.
struct NamedEdges {
  std::string file = {};
  EdgeList list = {};
  Names names = {};
  bool positional = false;              ///< The file is a matrix, and fixes the number of nodes.
  std::vector<std::string> notes = {};  ///< What the reader decided or left unused.
  bool bipartite = false;
  std::string origin_in_doubt = {};  ///< The file, if it is Matrix Market and count_from is unset.
  EdgeDetails details = {};

  /// For a message: the file, and the edge's line or else its place from 0.
  [[nodiscard]] std::string place_of(std::size_t edge) const;
};

/// A weight too small for a float would be read as 0, which is no edge.
inline constexpr std::string_view kUnderflow =
    "is too small for 32 bits, and would become 0; multiply every weight by one factor, or drop "
    "the edges below 1e-45";

/// Throws Error, naming the file, the line and the cause.
NamedEdges read_edges(Input& input, const GraphOptions& options = {});

}  // namespace hopvec::io
