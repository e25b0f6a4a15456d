// The flags that name input files and say how to read them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "host/cli/command.hpp"
#include "host/cli/table_flags.hpp"

namespace hopvec::cli {

struct LoadedData {
  Dataset data;
  io::Names names;
  std::int64_t duplicates = 0;
  io::Names subgraph_names = {};                ///< For data.subgraphs.
  std::optional<io::Labels> graph_labels = {};  ///< From a folder of graphs, like the next.
  bool one_hot_features = false;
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

/// --delimiter, --header and the rest.
std::vector<Flag> layout_flags(io::TextOptions& text);
Flag count_from_flag(std::optional<int>& first);

struct GraphFlags {
  std::string path;
  std::optional<bool> weighted;
  std::optional<bool> directed;
  io::GraphOptions options;

  Flag input_flag();
  FlagGroup group();
  /// A folder holds many graphs, with their features and labels.
  [[nodiscard]] bool is_folder() const;
  /// Says what was read. The nodes are those of `features`, if there are any.
  LoadedData load(Report& report, std::optional<io::NamedRows> features = {}) const;
};

/// Files with a row for each node.
struct NodeFlags {
  std::string features;
  std::string labels;
  std::string split;
  std::string node_column;
  std::string label_column;
  std::string split_column;
  io::TextOptions features_layout;
  io::TextOptions labels_layout;
  io::TextOptions split_layout;

  Flag features_flag();
  Flag labels_flag();
  Flag split_flag();
  Flag node_column_flag();
  Flag label_column_flag();
  Flag split_column_flag();
  TableFile features_file() { return {"--features", features_layout, &features}; }
  TableFile labels_file() { return {"--labels", labels_layout, &labels}; }
  TableFile split_file() { return {"--split", split_layout, &split}; }

  void check_split_column() const;
  [[nodiscard]] std::optional<io::NamedRows> load_features() const;
  [[nodiscard]] io::NodeValues read_labels(const io::Names& nodes) const;
  [[nodiscard]] io::NodeValues read_split(const io::Names& nodes) const;
};

/// Says what was read.
io::NamedRows load_embeddings(const std::string& path, const io::TextOptions& layout);
Flag embeddings_flag(std::string names, std::string& path);
/// The labelled nodes that have no vector, as happens to those with no edge. Says their `fate`, or
/// throws Error if there are so many that the files cannot belong together.
io::Names unembedded_nodes(const io::NodeValues& labels, const io::NamedRows& rows,
                           std::string_view fate);

/// As those in io, and they say what was read.
io::Labels load_labels(const io::NodeValues& rows, const io::Names& nodes);
Split load_split(const io::NodeValues& rows, const io::Names& nodes, const io::Labels& labels);

}  // namespace hopvec::cli
