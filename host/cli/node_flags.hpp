// The flags that name files with a row for each node, and the reading of those files.
#pragma once

#include <string>

#include "host/cli/command.hpp"
#include "host/cli/table_flags.hpp"

namespace hopvec::cli {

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
