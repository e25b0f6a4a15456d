#pragma once

#include "host/model/features.hpp"

namespace hopvec::test {

/// The same data, with its graph and its features given in a context's memory.
struct PlacedDataset {
  PlacedDataset(Context& context, const Dataset& host) : data(host) {
    const CsrView rows = host.graph.outgoing();
    std::vector<NodeId> from;
    for (NodeId node = 0; node < rows.rows; ++node) from.resize(rows.offsets[node + 1], node);
    const Buffer<NodeId> sources(context, from);
    const Buffer<NodeId> targets(context, std::span(rows.indices, rows.entries));
    data.graph = Graph(
        context, {host.graph.nodes(), sources.view(), targets.view(), {}, host.graph.directed()});

    const auto [count, width] = shape_of(host.features);
    auto dense = HostMatrix<>::zeros(count, width);
    fill_features(host.features, {}, 0, dense.view());
    features = Matrix<>(context, dense.view());
    data.features = FeatureView{context, features.view()};
  }

  Matrix<> features;
  Dataset data;
};

}  // namespace hopvec::test
