// From nodes to subgraphs.
#pragma once

#include <memory>
#include <span>

#include "hopvec/dataset.hpp"
#include "hopvec/ops/aggregate.hpp"
#include "host/model/stage.hpp"

namespace hopvec {

/// Throws Error unless each row lists distinct nodes of a graph of this size.
void check_subgraphs(const Csr& subgraphs, std::int64_t nodes);

/// Pools the rows of `input`, which must outlive the stage.
std::unique_ptr<Stage> make_readout_stage(Context& context, MatrixView<const float> input,
                                          const Csr& subgraphs, Reduce readout);

/// Some subgraphs side by side as one graph, each with its own copy of its nodes and of the edges
/// between them. It has their labels, if there are any, and no split.
Dataset batch_of(const Graph& graph, const Features& features, const Csr& subgraphs,
                 const Csr& labels, std::span<const NodeId> chosen);

}  // namespace hopvec
