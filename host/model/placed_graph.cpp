#include "host/model/placed_graph.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "host/distributed/shared_memory.hpp"
#include "host/model/input.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec {
namespace {

const AggregationEncoder& encoder_of(const Architecture& architecture) {
  return std::get<AggregationEncoder>(architecture.encoder);
}

/// A graph that is `sliced` is never aggregated whole.
PlacedGraph place(Context context, const NetworkSetup& setup, bool sliced) {
  const auto features = std::make_shared<StoredMatrix>();
  if (reads_features(setup.architecture.encoder)) {
    *features = placed_features(context, setup, stores_bf16(setup.context));
  }
  AggregationPlan plan = plan_graph(context, setup, /*backward=*/false, /*reused=*/!sliced);
  return {context, std::move(plan), view_of(*features), features};
}

/// Its rows have no schedule, so it can only be sampled or sliced.
AggregationPlan plan_on_machine(Job& job, const std::optional<PlacedGraph>& kept) {
  struct Lent {
    AggregationPlan::Data plan;
    Mapping memory;
  };
  const auto lent = std::make_shared<Lent>();
  CsrView& rows = lent->plan.forward.rows.csr;
  if (kept) rows = data_of(kept->plan).forward.rows.csr;
  lent->plan.options = {of_keeper(job, kept ? kept->plan.reduce() : Reduce::Sum), false};
  lent->memory = share_on_machine(job, rows);
  return lent->memory ? Access::share<AggregationPlan>({lent, &lent->plan}) : kept.value().plan;
}

HostMatrix<> infer_on_host(const Model::Data& model, PlacedGraph& graph, std::size_t layers) {
  Parameters parameters(graph.context, tensor_specs(model.architecture), *model.tensors);
  const auto network =
      make_resident_stack(graph.context, model.architecture, parameters,
                          {std::vector(layers, graph.plan), graph.features, graph.features}, false);
  return to_host(graph.context, network->forward({}));
}

AggregationPlan plan_of_rows(PlacedGraph& graph, std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> offsets;
  const CsrView rows = row_block(data_of(graph.plan).forward.rows.csr, first, count, offsets);
  // The weights of Reduce::Gcn are normalised already.
  const Reduce reduce = graph.plan.reduce() == Reduce::Gcn ? Reduce::Sum : graph.plan.reduce();
  return plan_of(graph.context, as_given(rows, "AggregationPlan"), {reduce, false},
                 /*reused=*/false);
}

}  // namespace

PlacedGraph place_on_device(const NetworkSetup& setup) {
  return place(setup.context, setup, false);
}

PlacedGraph place_on_host(const NetworkSetup& setup, Job& job) {
  const Architecture& architecture = setup.architecture;
  const std::int64_t widest = std::ranges::max(encoder_of(architecture).widths);
  const std::int64_t feature_bytes = architecture.inputs * (stores_bf16(setup.context) ? 2 : 4);
  // A layer's input and result, the logits, and the graph's offsets.
  // Attention keeps the like for every layer.
  const std::int64_t layers =
      attends(architecture.encoder) ? std::ssize(encoder_of(architecture).widths) + 1 : 1;
  const bool shares_plan = !attends(architecture.encoder);
  const double nodes = setup.graph.nodes();
  const double entries = job.is_keeper() || !shares_plan ? setup.graph.incoming().entries : 0;
  const double placed = (job.is_keeper() ? feature_bytes * nodes : 0) + 8 * entries;
  const double passes =
      4 * nodes * static_cast<double>(2 * widest * layers + architecture.classes + 2);
  // What is shared is first made, and then copied.
  job.require_host_memory("with its features on the host",
                          placed + std::max(passes, job.local_ranks() > 1 ? placed : 0));

  Context host({.threads = backend_of(setup.context).options().threads});
  std::optional<PlacedGraph> kept;
  StoredView features;
  if (stores_bf16(setup.context)) features = MatrixView<const Bf16>{};
  if (job.is_keeper()) features = kept.emplace(place(host, setup, true)).features;
  const Mapping shared = std::visit([&](auto& x) { return share_on_machine(job, x); }, features);
  const AggregationPlan plan = shares_plan ? plan_on_machine(job, kept)
                               : kept      ? kept->plan
                                           : plan_graph(host, setup, false, false);
  return {host, plan, features, shared ? shared : kept.value().memory};
}

AggregationPlan identity_plan(Context& context, std::int64_t rows) {
  Csr identity{rows, rows, std::vector<std::int64_t>(rows + 1), std::vector<NodeId>(rows)};
  std::iota(identity.offsets.begin(), identity.offsets.end(), 0);
  std::iota(identity.indices.begin(), identity.indices.end(), 0);
  return {context, identity.view(), {.backward = false}};
}

HostMatrix<> infer_in_blocks(Context& context, const Architecture& architecture,
                             Parameters& parameters, PlacedGraph& graph, std::size_t layers,
                             std::int64_t block_rows, const SplitRows* split) {
  if (attends(architecture.encoder)) {
    return infer_on_host(parameters.model(context, architecture), graph, layers);
  }
  const std::int64_t nodes = graph.plan.rows();
  const Share share = split == nullptr ? Share{0, nodes} : split->own();
  const std::int64_t rows = std::min(block_rows, share.count);
  const bool reads_self = encoder_of(architecture).combine != Combine::None;
  const AggregationPlan identity = identity_plan(context, rows);
  HostMatrix<> latest;
  for (std::size_t layer = 0; layer < layers; ++layer) {
    const StoredView input = layer == 0 ? graph.features : latest.view();
    Matrix<> aggregated(graph.context, rows, col_count(input));
    Matrix<> neighbors(context, rows, col_count(input));
    Matrix<> own(context, reads_self ? rows : 0, col_count(input));
    const auto network =
        make_resident_stack(context, architecture, parameters,
                            {{identity}, neighbors.view(), own.view(), layer}, false);
    auto result = HostMatrix<>::zeros(nodes, network->outputs().cols);
    for (std::int64_t done = 0; done < share.count; done += rows) {
      // The last block overlaps the one before it, so that all have one shape.
      const std::int64_t first = share.first + std::min(done, share.count - rows);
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
    if (split != nullptr)
      split->complete(graph.context, detail::bytes_of<std::byte>(result.view()));
    latest = std::move(result);
  }
  return latest;
}

}  // namespace hopvec
