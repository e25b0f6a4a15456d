// A graph from a file or a folder, with what was read beside it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/model.hpp"
#include "host/io/edges.hpp"
#include "host/io/labels.hpp"
#include "host/io/sides.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {

struct NamedGraph {
  Dataset data = {};
  Names names = {};
  std::int64_t duplicates = 0;
  std::string summary = {};             ///< One line that says what was read. It ends in the notes.
  std::vector<std::string> notes = {};  ///< As in NamedEdges, like the next two.
  bool positional = false;
  std::string origin_in_doubt = {};
  Names subgraph_names = {};                      ///< For data.subgraphs.
  std::optional<Labels> graph_labels = {};        ///< From a folder of graphs.
  std::vector<FeatureColumn> label_columns = {};  ///< What its one-hot features stand for.
  Names relation_names = {};
  /// If times were read: the edges as they were listed, and the time of each.
  Triples timed = {};
  std::vector<double> times = {};

  /// What results are given for: the subgraphs, if there are any, or else the nodes.
  [[nodiscard]] const Names& result_names() const {
    return subgraph_names.empty() ? names : subgraph_names;
  }
};

/// Reads features, given the nodes that the edges name.
using RowReader = std::function<NamedRows(const Names&)>;

struct MadeGraph {
  Graph graph;
  std::int64_t listed_edges = 0;
};

/// The nodes are those of the features, if there are any, which may have nodes that no edge names.
/// Throws Error if a node has no features. `made` stands for the list, of edges that are
/// positional.
NamedGraph build_graph(NamedEdges edges, const RowReader& read_features = {},
                       const std::optional<MadeGraph>& made = {});
/// The path "-" is standard input.
NamedGraph read_graph(const std::filesystem::path& path, const GraphOptions& options = {},
                      const RowReader& read_features = {});

/// Matrix Market counts rows from 1 and hopvec from 0, so a table beside such a graph may do
/// either. Throws Error if the `rows` of `table` name nodes by number, and none of them is 0.
/// `matrix` is origin_in_doubt.
template <typename Rows, typename Name = std::identity>
void check_origin(const std::string& matrix, const std::string& table, const Rows& rows,
                  Name name = {}) {
  const auto is_zero = [](std::string_view node) { return without_side(node) == "0"; };
  const auto is_numbered = [](std::string_view node) {
    return is_whole_number(without_side(node));
  };
  require(matrix.empty() || std::ranges::any_of(rows, is_zero, name) ||
              std::ranges::none_of(rows, is_numbered, name),
          "{}: it has no node 0, so it may count the rows of {} from 1, as Matrix Market does, or "
          "from 0; say which with --count-from 1 or --count-from 0",
          table, matrix);
}

}  // namespace hopvec::io
