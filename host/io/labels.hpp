// Tables that pair a node with a word: its label, or its part of a split.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "host/io/rows.hpp"

namespace hopvec::io {

struct NodeValue {
  std::string node;
  std::string value;
  std::int64_t line = 0;
};

struct NodeValues {
  std::string file = {};
  std::vector<NodeValue> rows = {};  ///< A row whose value is empty is left out.
  std::string note = {};             ///< Which column names the nodes, to follow a summary.
  const char* unit = "line";         ///< What a row's `line` counts.
};

/// Null unless it is a word such as train.
std::vector<NodeId> Split::*part_named(std::string_view text);

/// `nodes` tells a header from a first row of data.
NodeValues read_labels(Input& input, const Names& nodes, const NodeTableOptions& options = {});
NodeValues read_split(Input& input, const Names& nodes, const NodeTableOptions& options = {});

struct Labels {
  Names classes = {};
  Csr of_nodes = {};  ///< nodes x classes.
  std::int64_t labelled_nodes = 0;

  [[nodiscard]] bool several_to_a_node() const {
    return std::ssize(of_nodes.indices) > labelled_nodes;
  }
};

/// The nodes that rows name and `nodes` lacks.
Names unknown_nodes(const NodeValues& values, const Names& nodes);

/// Each throws Error on a row whose node is not in `nodes`.
Labels to_labels(const NodeValues& labels, const Names& nodes);
/// Leaves out the nodes that have no label.
Split to_split(const NodeValues& split, const Names& nodes, const Csr& labels);

struct Subgraphs {
  Names names = {};
  Csr nodes = {};  ///< subgraphs x nodes.
};

Subgraphs to_subgraphs(const NodeValues& members, const Names& nodes);
/// From rows of a subgraph and one of its nodes, in that order unless a header says otherwise.
Subgraphs read_subgraphs(Input& input, const Names& nodes, const TextOptions& text = {});

}  // namespace hopvec::io
