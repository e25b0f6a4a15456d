// What hopvec.torch calls. Each function writes into arrays that the caller made.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "hopvec/hopvec.hpp"
#include "host/bindings/python/arrays.hpp"
#include "host/ops/layer_strategy.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"

namespace hopvec::python {
namespace {

using std::string;

constexpr std::size_t kForwardArrays = 10;
constexpr std::size_t kBackwardArrays = 17;

/// The arrays are each edge's column, and either each edge's row or the rows' offsets.
void make_topology(Topology* topology, Context& context, const Arrays<3>& arrays,
                   const std::tuple<std::int64_t, std::int64_t, string>& shape, bool reused,
                   bool trusted) {
  const auto& [rows, cols, self_loops] = shape;
  const auto& [col_indices, row_indices, offsets] = arrays;
  const TopologyOptions options{one_of<SelfLoops>("self_loops", self_loops,
                                                  {{"as_given", SelfLoops::AsGiven},
                                                   {"exactly_one", SelfLoops::ExactlyOne},
                                                   {"one_more", SelfLoops::OneMore}}),
                                reused, trusted};
  const IndexSpan indices = index_span(col_indices.value(), "edge_index");
  const IndexSpan by_row = index_span(offsets ? *offsets : row_indices.value(), "edge_index");
  Topology made = offsets ? Topology::from_csr(context, cols, by_row, indices, options)
                          : Topology::from_coo(context, rows, cols, by_row, indices, options);
  require(made.rows() == rows, "the graph has {} rows, but must have {}", made.rows(), rows);
  new (topology) Topology(std::move(made));
}

Topology reordered(Context& context, const Topology& topology, const Arrays<2>& ids) {
  const Reordered result = topology.reordered(context);
  copy(context, result.old_ids.view(), span<NodeId>(ids[0], "old_ids"));
  copy(context, result.new_ids.view(), span<NodeId>(ids[1], "new_ids"));
  return result.topology;
}

void make_plan(AggregationPlan* plan, Context& context, const Topology& topology,
               const Arrays<1>& values, const string& reduce, float loop_weight) {
  const auto chosen = one_of<Reduce>(
      "reduce", reduce,
      {{"sum", Reduce::Sum}, {"mean", Reduce::Mean}, {"max", Reduce::Max}, {"gcn", Reduce::Gcn}});
  // Python checks a call's weights, since it knows when a GPU may be waited for.
  new (plan) AggregationPlan(context, topology, span<const float>(values[0], "edge_weight"),
                             {.reduce = chosen, .loop_weight = loop_weight, .trusted = true});
}

AggregateOptions options_of(const OptionalArray& weights, const OptionalArray& argmax) {
  return {.argmax = matrix<std::int32_t>(argmax, "argmax"),
          .values = span<const float>(weights, "edge_weight")};
}

void run_aggregate(Context& context, const AggregationPlan& plan, const Arrays<4>& arrays) {
  const auto& [x, weights, result, argmax] = arrays;
  const auto out = matrix<float>(result, "out");
  const AggregateOptions options = options_of(weights, argmax);
  if (holds<Bf16>(x.value())) {
    return aggregate(context, plan, matrix<const Bf16>(x, "x"), out, options);
  }
  aggregate(context, plan, matrix<const float>(x, "x"), out, options);
}

void run_aggregate_backward(Context& context, const AggregationPlan& plan,
                            const Arrays<6>& arrays) {
  const auto& [x, weights, argmax, of_result, of_x, of_weights] = arrays;
  const auto gradient = matrix<const float>(of_result, "the gradient");
  const AggregateOptions options = options_of(weights, argmax);
  if (of_x) aggregate_backward(context, plan, gradient, matrix<float>(of_x, "x"), options);
  if (!of_weights) return;
  aggregate_values_backward(context, plan, matrix<const float>(x, "x"), gradient,
                            span<float>(of_weights, "edge_weight"), options);
}

void run_edge_dot(Context& context, const AggregationPlan& plan, const Arrays<3>& arrays) {
  edge_dot(context, plan, matrix<const float>(arrays[0], "a"), matrix<const float>(arrays[1], "b"),
           span<float>(arrays[2], "out"));
}

/// The arrays are six inputs, y and a tape of three; for a backward pass, then the gradients of y
/// and of the inputs. Without an aggregate on the tape, the layer transforms first.
template <std::size_t Count>
void run_layer(Context& context, const AggregationPlan& plan, const Arrays<Count>& arrays,
               const string& activation, bool normalize, bool transposed) {
  const LayerInputs<float> inputs{
      matrix<const float>(arrays[0], "x"),         matrix<const float>(arrays[1], "x_self"),
      matrix<const float>(arrays[2], "weight"),    span<const float>(arrays[3], "bias"),
      span<const float>(arrays[4], "edge_weight"), matrix<const float>(arrays[5], "weight")};
  const auto y = matrix<float>(arrays[6], "y");
  const LayerTape tape{matrix<float>(arrays[7], "aggregate"),
                       matrix<std::int32_t>(arrays[8], "argmax"), span<float>(arrays[9], "norms")};
  const auto chosen = one_of<Activation>("activation", activation,
                                         {{"identity", Activation::Identity},
                                          {"relu", Activation::Relu},
                                          {"tanh", Activation::Tanh},
                                          {"sigmoid", Activation::Sigmoid}});
  LayerOptions options{.neighbor_width = inputs.neighbors.cols,
                       .self_width = inputs.self.cols,
                       .out_width = transposed ? inputs.weights.rows : inputs.weights.cols,
                       .combine = arrays[1] ? Combine::Concat : Combine::None,
                       .epilogue = {chosen, normalize},
                       .strategy = arrays[7] ? LayerStrategy::Auto : LayerStrategy::TransformFirst,
                       .transposed_weights = transposed,
                       .skips_idle_rows = true};
  Layer layer(context, plan, options);
  // A tape's aggregate is always written, as the backward pass may choose another strategy.
  if (arrays[7] && layer.strategy() == LayerStrategy::TransformFirst) {
    options.strategy = LayerStrategy::AggregateFirst;
    layer = Layer(context, plan, options);
  }
  if constexpr (Count == kForwardArrays) {
    layer.forward(context, inputs, y, tape);
  } else {
    layer.backward(context, inputs, y, matrix<float>(arrays[10], "the gradient"),
                   {matrix<float>(arrays[11], "x"), matrix<float>(arrays[12], "x_self"),
                    matrix<float>(arrays[13], "weight"), span<float>(arrays[14], "bias"),
                    span<float>(arrays[15], "edge_weight"), matrix<float>(arrays[16], "weight")},
                   tape);
  }
}

void make_walks(WalkPlan* plan, Context& context, const Topology& rows, const Arrays<1>& weights,
                double p, double q) {
  const AggregationPlan weighted(context, rows, span<const float>(weights[0], "edge_weight"));
  new (plan) WalkPlan(context, data_of(weighted).forward.rows.csr, {p, q});
}

void run_walks(Context& context, const WalkPlan& plan, const Arrays<2>& arrays,
               std::uint64_t seed) {
  random_walks(context, plan, matrix<NodeId>(arrays[1], "walks"),
               {.seed = seed, .starts = span<const NodeId>(arrays[0], "start")});
}

void run_pair_loss(Context& context, const Arrays<4>& pairs, const Arrays<2>& tables,
                   const Arrays<3>& results, const string& decoder, const string& loss) {
  const PairLossOptions options{
      one_of<Decoder>("decoder", decoder,
                      {{"dot", Decoder::Dot}, {"squared_distance", Decoder::SquaredDistance}}),
      one_of<Loss>("loss", loss,
                   {{"negative_sampling", Loss::NegativeSampling},
                    {"logistic", Loss::Logistic},
                    {"squared", Loss::Squared}})};
  pair_loss(context,
            {span<const NodeId>(pairs[0], "sources"), span<const NodeId>(pairs[1], "targets"),
             span<const float>(pairs[2], "values"), matrix<const NodeId>(pairs[3], "negatives")},
            {matrix<const float>(tables[0], "source_table"),
             matrix<const float>(tables[1], "target_table")},
            {matrix<float>(results[0], "a gradient"), matrix<float>(results[1], "a gradient")},
            span<double>(results[2], "the loss"), options);
}

}  // namespace

void bind_operations(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Topology>(module, "Topology").def("__init__", make_topology, unlocked);
  nb::class_<AggregationPlan>(module, "AggregationPlan").def("__init__", make_plan, unlocked);
  nb::class_<WalkPlan>(module, "WalkPlan").def("__init__", make_walks, unlocked);
  module.def("reordered", reordered, unlocked);
  module.def("aggregate", run_aggregate, unlocked);
  module.def("aggregate_backward", run_aggregate_backward, unlocked);
  module.def("edge_dot", run_edge_dot, unlocked);
  module.def("keeps_aggregate", keeps_aggregate);
  module.def("layer_forward", run_layer<kForwardArrays>, unlocked);
  module.def("layer_backward", run_layer<kBackwardArrays>, unlocked);
  module.def("random_walks", run_walks, unlocked);
  module.def("pair_loss", run_pair_loss, unlocked);
}

}  // namespace hopvec::python
