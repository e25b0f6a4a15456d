// Reads a graph from any of the formats in docs/formats.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "hopvec/graph.hpp"
#include "host/io/input.hpp"
#include "host/io/names.hpp"
#include "host/io/sample.hpp"

namespace hopvec::io {

/// Matrix Market and .npz files are always known by their content.
enum class GraphFormat {
  Auto,
  EdgeList,       ///< A row for each edge, as text or a NumPy array.
  AdjacencyList,  ///< A node and its neighbours on each line.
  EdgeIndex,      ///< A NumPy array with a column for each edge.
  Matrix          ///< A square NumPy array.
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
  std::string weight_column = {};
};

/// Edges as a file lists them.
struct NamedEdges {
  std::string file = {};
  EdgeList list = {};
  Names names = {};
  bool positional = false;              ///< The file is a matrix, and fixes the number of nodes.
  std::vector<std::string> notes = {};  ///< What the reader decided or left unused.
};

struct NamedGraph {
  Graph graph = {};
  Names names = {};
  std::int64_t duplicates = 0;
  std::string summary = {};  ///< One line that says what was read.
};

/// Each throws Error, naming the file, the line and the cause. The path "-" is standard input.
NamedGraph read_graph(const std::filesystem::path& path, const GraphOptions& options = {});
NamedEdges read_edges(Input& input, const GraphOptions& options = {});

NamedGraph build_graph(NamedEdges edges);

}  // namespace hopvec::io
