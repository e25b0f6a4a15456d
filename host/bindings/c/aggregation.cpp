// Aggregation, and the layer that is built on it.
#include "hopvec/ops/layer.hpp"
#include "hopvec/ops/tune.hpp"
#include "host/bindings/c/csr.hpp"
#include "host/sparse/aggregation_plan.hpp"

using namespace hopvec;
using namespace hopvec::c;

struct hopvec_layer : Layer {};  // NOLINT(readability-identifier-naming)

namespace {

AggregateOptions convert(const hopvec_aggregate_options* options, Device device) {
  const auto given = read(options, "options");
  return {given.accumulate != 0, view<std::int32_t>(given.argmax, device, "argmax"),
          row_of<const float>(given.values, device, "values")};
}

TopologyOptions convert(const hopvec_topology_options* options) {
  using enum SelfLoops;
  const auto given = read(options, "options");
  return {choice(given.self_loops, {AsGiven, WhereMissing, ExactlyOne, OneMore}, "self_loops"),
          given.reused != 0, given.trusted != 0};
}

AggregationPlanOptions convert(const hopvec_aggregation_plan_options* options) {
  const auto given = read(options, "options");
  return {choice(given.reduce, {Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Gcn}, "reduce"),
          given.forward_only == 0, given.loop_weight == 0 ? 1 : given.loop_weight,
          given.trusted != 0};
}

template <typename T>
LayerInputs<T> inputs_of(const hopvec_layer_arrays& given, Device device) {
  return {view<const T>(given.neighbors, device, "neighbors"),
          view<const T>(given.self, device, "self"),
          view<const float>(given.weights, device, "weights"),
          row_of<const float>(given.bias, device, "bias"),
          row_of<const float>(given.edge_values, device, "edge_values")};
}

template <typename Use>
void with_inputs(const hopvec_layer_arrays* inputs, Device device, const Use& use) {
  const auto given = read(&present(inputs, "inputs"), "inputs");
  if (given.neighbors.type == HOPVEC_BFLOAT16) return use(inputs_of<Bf16>(given, device));
  use(inputs_of<float>(given, device));
}

}  // namespace

hopvec_status hopvec_topology_from_coo(hopvec_context* context, const hopvec_coo* edges,
                                       const hopvec_topology_options* options,
                                       hopvec_topology** topology) {
  return create(topology, [&] {
    const hopvec_coo& coo = present(edges, "edges");
    Context& own = present(context, "context");
    const Device device = coo.on_host != 0 ? Device{} : own.device();
    return Topology::from_coo(
        own, coo.rows, coo.cols, index_span(coo.row_indices, coo.index_type, coo.entries, device),
        index_span(coo.col_indices, coo.index_type, coo.entries, device), convert(options));
  });
}

hopvec_status hopvec_topology_from_csr(hopvec_context* context, const hopvec_csr* rows,
                                       const hopvec_topology_options* options,
                                       hopvec_topology** topology) {
  return create(topology, [&] {
    const Device device = present(context, "context").device();
    return topology_of(*context, matrix_of(rows, device, "Topology"), convert(options));
  });
}

hopvec_status hopvec_topology_reordered(hopvec_context* context, const hopvec_topology* topology,
                                        int32_t* old_ids, int32_t* new_ids, int64_t nodes,
                                        hopvec_topology** reordered) {
  return create(reordered, [&] {
    const Device device = present(context, "context").device();
    const std::int64_t rows = present(topology, "topology").rows();
    require(nodes == rows, "there is room for {} ids, but the topology has {} rows", nodes, rows);
    require(nodes == 0 || (old_ids != nullptr && new_ids != nullptr), "old_ids or new_ids is null");
    const Reordered result = topology->reordered(*context);
    copy(*context, result.old_ids.view(), Span<NodeId>{old_ids, nodes, device});
    copy(*context, result.new_ids.view(), Span<NodeId>{new_ids, nodes, device});
    return result.topology;
  });
}

void hopvec_topology_destroy(hopvec_topology* topology) {
  delete topology;
}

hopvec_status hopvec_aggregation_plan_from_topology(hopvec_context* context,
                                                    const hopvec_topology* topology,
                                                    hopvec_matrix values,
                                                    const hopvec_aggregation_plan_options* options,
                                                    hopvec_aggregation_plan** plan) {
  return create(plan, [&] {
    const Device device = present(context, "context").device();
    return AggregationPlan(*context, present(topology, "topology"),
                           row_of<const float>(values, device, "values"), convert(options));
  });
}

hopvec_status hopvec_aggregation_plan_create(hopvec_context* context, const hopvec_csr* rows,
                                             const hopvec_aggregation_plan_options* options,
                                             hopvec_aggregation_plan** plan) {
  return create(plan, [&] {
    const Device device = present(context, "context").device();
    return plan_of(*context, matrix_of(rows, device, "AggregationPlan"), convert(options), true);
  });
}

void hopvec_aggregation_plan_destroy(hopvec_aggregation_plan* plan) {
  delete plan;
}

hopvec_status hopvec_tune(hopvec_context* context, const hopvec_aggregation_plan* plan,
                          int64_t width, int32_t type) {
  return guarded([&] {
    hopvec::tune(present(context, "context"), present(plan, "plan"), width,
                 {.bf16 = choice(type, {false, true}, "type")});
  });
}

hopvec_status hopvec_aggregate(hopvec_context* context, const hopvec_aggregation_plan* plan,
                               hopvec_matrix x, hopvec_matrix out,
                               const hopvec_aggregate_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto run = [&](auto features) {
      aggregate(*context, present(plan, "plan"), features, view<float>(out, device, "out"),
                convert(options, device));
    };
    if (x.type == HOPVEC_BFLOAT16) return run(view<const Bf16>(x, device, "x"));
    run(view<const float>(x, device, "x"));
  });
}

hopvec_status hopvec_aggregate_backward(hopvec_context* context,
                                        const hopvec_aggregation_plan* plan,
                                        hopvec_matrix out_gradient, hopvec_matrix x_gradient,
                                        const hopvec_aggregate_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    aggregate_backward(*context, present(plan, "plan"),
                       view<const float>(out_gradient, device, "out_gradient"),
                       view<float>(x_gradient, device, "x_gradient"), convert(options, device));
  });
}

hopvec_status hopvec_aggregate_values_backward(hopvec_context* context,
                                               const hopvec_aggregation_plan* plan, hopvec_matrix x,
                                               hopvec_matrix out_gradient,
                                               hopvec_matrix values_gradient,
                                               const hopvec_aggregate_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    aggregate_values_backward(*context, present(plan, "plan"), view<const float>(x, device, "x"),
                              view<const float>(out_gradient, device, "out_gradient"),
                              row_of<float>(values_gradient, device, "values_gradient"),
                              convert(options, device));
  });
}

hopvec_status hopvec_edge_dot(hopvec_context* context, const hopvec_aggregation_plan* plan,
                              hopvec_matrix a, hopvec_matrix b, float* out, int64_t entries) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    edge_dot(*context, present(plan, "plan"), view<const float>(a, device, "a"),
             view<const float>(b, device, "b"), {out, entries, device});
  });
}

hopvec_status hopvec_layer_create(hopvec_context* context, const hopvec_aggregation_plan* plan,
                                  const hopvec_layer_options* options, hopvec_layer** layer) {
  return create(layer, [&] {
    const auto given = read(options, "options");
    return Layer(present(context, "context"), present(plan, "plan"),
                 {.neighbor_width = given.neighbor_width,
                  .self_width = given.self_width,
                  .out_width = given.out_width,
                  .combine = choice(given.combine, {Combine::Concat, Combine::Sum, Combine::None},
                                    "combine"),
                  .epilogue = {choice(given.activation,
                                      {Activation::Identity, Activation::Relu, Activation::Tanh,
                                       Activation::Sigmoid},
                                      "activation"),
                               given.normalize != 0},
                  .backward = given.forward_only == 0});
  });
}

void hopvec_layer_destroy(hopvec_layer* layer) {
  delete layer;
}

hopvec_status hopvec_layer_forward(hopvec_context* context, hopvec_layer* layer,
                                   const hopvec_layer_arrays* inputs, hopvec_matrix y) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    with_inputs(inputs, device, [&](const auto& own) {
      present(layer, "layer").forward(*context, own, view<float>(y, device, "y"));
    });
  });
}

hopvec_status hopvec_layer_backward(hopvec_context* context, hopvec_layer* layer,
                                    const hopvec_layer_arrays* inputs, hopvec_matrix y,
                                    hopvec_matrix y_gradient,
                                    const hopvec_layer_arrays* gradients) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto given = read(&present(gradients, "gradients"), "gradients");
    const LayerGradients wanted{view<float>(given.neighbors, device, "the gradient of neighbors"),
                                view<float>(given.self, device, "the gradient of self"),
                                view<float>(given.weights, device, "the gradient of weights"),
                                row_of<float>(given.bias, device, "bias"),
                                row_of<float>(given.edge_values, device, "edge_values")};
    with_inputs(inputs, device, [&](const auto& own) {
      present(layer, "layer")
          .backward(*context, own, view<const float>(y, device, "y"),
                    view<float>(y_gradient, device, "y_gradient"), wanted);
    });
  });
}
