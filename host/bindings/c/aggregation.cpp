// Aggregation, and the layer that is built on it.
#include "hopvec/ops/layer.hpp"
#include "host/bindings/c/csr.hpp"

using namespace hopvec;
using namespace hopvec::c;

struct hopvec_aggregation_plan : AggregationPlan {};  // NOLINT(readability-identifier-naming)
struct hopvec_layer : Layer {};                       // NOLINT(readability-identifier-naming)

namespace {

AggregateOptions convert(const hopvec_aggregate_options* options, Device device) {
  const auto given = read(options, "options");
  return {given.accumulate != 0, view<std::int32_t>(given.argmax, device, "argmax")};
}

template <typename T>
Span<T> bias_of(const hopvec_layer_arrays& arrays, Device device) {
  const MatrixView<T> bias = view<T>(arrays.bias, device, "bias");
  require(bias.rows <= 1, "bias has {} rows, but must have 1", bias.rows);
  return {bias.data, bias.rows * bias.cols, device};
}

template <typename T>
LayerInputs<T> inputs_of(const hopvec_layer_arrays& given, Device device) {
  return {view<const T>(given.neighbors, device, "neighbors"),
          view<const T>(given.self, device, "self"),
          view<const float>(given.weights, device, "weights"), bias_of<const float>(given, device)};
}

template <typename Use>
void with_inputs(const hopvec_layer_arrays* inputs, Device device, const Use& use) {
  const auto given = read(&present(inputs, "inputs"), "inputs");
  if (given.neighbors.type == HOPVEC_BFLOAT16) return use(inputs_of<Bf16>(given, device));
  use(inputs_of<float>(given, device));
}

}  // namespace

hopvec_status hopvec_aggregation_plan_create(hopvec_context* context, const hopvec_csr* rows,
                                             const hopvec_aggregation_plan_options* options,
                                             hopvec_aggregation_plan** plan) {
  return create(plan, [&] {
    Context& own = present(context, "context");
    const auto given = read(options, "options");
    const Reduce reduce =
        choice(given.reduce, {Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Gcn}, "reduce");
    return AggregationPlan(own, checked_copy(own, rows).view(), {reduce, given.forward_only == 0});
  });
}

void hopvec_aggregation_plan_destroy(hopvec_aggregation_plan* plan) {
  delete plan;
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
                                bias_of<float>(given, device)};
    with_inputs(inputs, device, [&](const auto& own) {
      present(layer, "layer")
          .backward(*context, own, view<const float>(y, device, "y"),
                    view<float>(y_gradient, device, "y_gradient"), wanted);
    });
  });
}
