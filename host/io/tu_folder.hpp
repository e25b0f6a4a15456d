// The TUDataset layout: a folder of text files that hold many small graphs.
#pragma once

#include <filesystem>
#include <vector>

#include "host/io/graph.hpp"

namespace hopvec::io {

/// All the graphs side by side. Nodes and graphs are named by their numbers, from 1. The features
/// are each node's labels as one-hot rows, or else its attributes, or else the single value 1.
NamedGraph read_tu_folder(const std::filesystem::path& folder, bool directed);

/// Moves a folder's one-hot features to where `model` has the same labels. Throws Error on a label
/// that it lacks.
void match_node_labels(Csr& features, const std::vector<FeatureColumn>& columns, const Model& model,
                       const std::string& folder);

/// The files that reading the folder may open.
std::vector<std::filesystem::path> tu_files(const std::filesystem::path& folder);

}  // namespace hopvec::io
