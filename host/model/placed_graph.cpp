#include "host/model/placed_graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "host/model/input.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/refusal.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

const AggregationEncoder& encoder_of(const Architecture& architecture) {
  return std::get<AggregationEncoder>(architecture.encoder);
}

/// A graph that is `sliced` is never aggregated whole.
PlacedGraph place(Context context, const NetworkSetup& setup, bool sliced) {
  StoredMatrix features = placed_features(context, setup, stores_bf16(setup.context));
  AggregationPlan plan = plan_graph(context, setup, /*backward=*/false, /*reused=*/!sliced);
  return {context, std::move(plan), std::move(features)};
}

HostMatrix<> infer_on_host(const Model::Data& model, PlacedGraph& graph, std::size_t layers) {
  Parameters parameters(graph.context, tensor_specs(model.architecture), *model.tensors);
  const StoredView features = view_of(graph.features);
  const auto network =
      make_resident_stack(graph.context, model.architecture, parameters,
                          {std::vector(layers, graph.plan), features, features}, false);
  return to_host(graph.context, network->forward({}));
}

AggregationPlan plan_of_rows(PlacedGraph& graph, std::int64_t first, std::int64_t count) {
  const CsrView& whole = data_of(graph.plan).forward.rows.csr;
  const std::int64_t start = whole.offsets[first];
  std::vector<std::int64_t> offsets(whole.offsets + first, whole.offsets + first + count + 1);
  for (std::int64_t& offset : offsets) offset -= start;
  // The weights of Reduce::Gcn are normalised already.
  const Reduce reduce = graph.plan.reduce() == Reduce::Gcn ? Reduce::Sum : graph.plan.reduce();
  const CsrView rows{count,
                     whole.cols,
                     offsets.back(),
                     offsets.data(),
                     whole.indices + start,
                     whole.weights == nullptr ? nullptr : whole.weights + start};
  return plan_of(graph.context, as_given(rows, "AggregationPlan"), {reduce, false},
                 /*reused=*/false);
}

}  // namespace

PlacedGraph place_on_device(const NetworkSetup& setup) {
  return place(setup.context, setup, false);
}

PlacedGraph place_on_host(const NetworkSetup& setup) {
  const Architecture& architecture = setup.architecture;
  const std::int64_t widest = std::ranges::max(encoder_of(architecture).widths);
  const std::int64_t feature_bytes = architecture.inputs * (stores_bf16(setup.context) ? 2 : 4);
  // A layer's input and result, the logits, and the graph's offsets.
  // Attention keeps the like for every layer.
  const std::int64_t layers =
      attends(architecture.encoder) ? std::ssize(encoder_of(architecture).widths) + 1 : 1;
  const std::int64_t row_bytes =
      feature_bytes + 4 * (2 * widest * layers + architecture.classes + 2);
  require_host_memory("with its features on the host",
                      static_cast<double>(row_bytes) * setup.graph.nodes() +
                          8 * static_cast<double>(setup.graph.incoming().entries));
  return place(Context({.threads = backend_of(setup.context).options().threads}), setup, true);
}

AggregationPlan identity_plan(Context& context, std::int64_t rows) {
  Csr identity{rows, rows, std::vector<std::int64_t>(rows + 1), std::vector<NodeId>(rows)};
  std::iota(identity.offsets.begin(), identity.offsets.end(), 0);
  std::iota(identity.indices.begin(), identity.indices.end(), 0);
  return {context, identity.view(), {.backward = false}};
}

HostMatrix<> infer_in_blocks(Context& context, const Architecture& architecture,
                             Parameters& parameters, PlacedGraph& graph, std::size_t layers,
                             std::int64_t block_rows) {
  if (attends(architecture.encoder)) {
    return infer_on_host(parameters.model(context, architecture), graph, layers);
  }
  const std::int64_t nodes = graph.plan.rows();
  const std::int64_t rows = std::min(block_rows, nodes);
  const bool reads_self = encoder_of(architecture).combine != Combine::None;
  const AggregationPlan identity = identity_plan(context, rows);
  HostMatrix<> latest;
  for (std::size_t layer = 0; layer < layers; ++layer) {
    const StoredView input = layer == 0 ? view_of(graph.features) : latest.view();
    Matrix<> aggregated(graph.context, rows, col_count(input));
    Matrix<> neighbors(context, rows, col_count(input));
    Matrix<> own(context, reads_self ? rows : 0, col_count(input));
    const auto network =
        make_resident_stack(context, architecture, parameters,
                            {{identity}, neighbors.view(), own.view(), layer}, false);
    auto result = HostMatrix<>::zeros(nodes, network->outputs().cols);
    for (std::int64_t done = 0; done < nodes; done += rows) {
      // The last block overlaps the one before it, so that all have one shape.
      const std::int64_t first = std::min(done, nodes - rows);
      const auto send = [&](auto x) {
        aggregate(graph.context, plan_of_rows(graph, first, rows), x, aggregated.view());
        copy(context, aggregated.view(), neighbors.view());
        if (!reads_self) return;
        widen(graph.context, x.row_block(first, rows), aggregated.view());
        copy(context, aggregated.view(), own.view());
      };
      std::visit(send, input);
      copy(context, network->forward({}), result.view().row_block(first, rows));
    }
    latest = std::move(result);
  }
  return latest;
}

}  // namespace hopvec
