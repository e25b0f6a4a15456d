// The TUDataset layout: a folder of text files that hold many small graphs.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "host/io/graph.hpp"
#include "host/io/labels.hpp"

namespace hopvec::io {

/// All the graphs side by side. Nodes and graphs are named by their numbers, from 1.
struct GraphCollection {
  NamedEdges edges;
  Subgraphs graphs;
  /// Each node's labels as one-hot rows, or else its attributes, or else the single value 1.
  Features features;
  bool one_hot = false;  ///< Feature i stands for the label i.
  std::optional<Labels> labels = {};
};

GraphCollection read_tu_folder(const std::filesystem::path& folder, bool directed);

/// The files that reading the folder may open.
std::vector<std::filesystem::path> tu_files(const std::filesystem::path& folder);

}  // namespace hopvec::io
