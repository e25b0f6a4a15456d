// The flags that name input files and say how to read them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/model.hpp"
#include "host/cli/command.hpp"
#include "host/cli/table_flags.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {

struct LoadedData {
  Dataset data;
  io::Names names;
  std::int64_t duplicates = 0;
  io::Names subgraph_names = {};                ///< For data.subgraphs.
  std::optional<io::Labels> graph_labels = {};  ///< From a folder of graphs, like the next.
  std::vector<FeatureColumn> label_columns = {};
  bool matrix = false;               ///< The file names no node.
  NodeId left_nodes = 0;             ///< As in io::NamedGraph.
  std::string origin_in_doubt = {};  ///< As in io::NamedEdges.

  /// Returns rows about result_names(), unless they could count the nodes from 0 or from 1.
  [[nodiscard]] io::NodeValues with_clear_origin(io::NodeValues rows) const;

  /// What results are given for: the subgraphs, if there are any, or else the nodes.
  [[nodiscard]] const io::Names& result_names() const {
    return subgraph_names.empty() ? names : subgraph_names;
  }
};

/// Reads features, given the nodes that the edges name.
using RowReader = std::function<io::NamedRows(const io::Names&)>;

struct GraphFlags : settings::ReadingFlags {
  std::string path;

  Flag input_flag();
  /// A folder holds many graphs, with their features and labels.
  [[nodiscard]] bool is_folder() const;
  /// Says what was read. The nodes are those of the features, if there are any.
  LoadedData load(Report& report, const RowReader& read_features = {}) const;
};

}  // namespace hopvec::cli
