// What hopvec.torch calls. Each function writes into arrays that the caller made.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>

#include <array>

#include "hopvec/hopvec.hpp"
#include "host/bindings/python/arrays.hpp"
#include "host/settings/value.hpp"
#include "host/sparse/walk_tables.hpp"

namespace hopvec::python {
namespace {

using settings::Value;
using std::string;
template <std::size_t Count>
using Arrays = std::array<OptionalArray, Count>;

/// `rows` holds the offsets, the indices and any weights.
Csr csr_of(Context& context, std::int64_t cols, const Arrays<3>& rows) {
  return to_csr(context, cols, index_span(rows[0].value(), "the offsets"),
                index_span(rows[1].value(), "the indices"), span<const float>(rows[2], "weights"));
}

AggregationPlan aggregation_plan(Context& context, std::int64_t cols, const Arrays<3>& rows,
                                 const string& reduce) {
  const auto chosen = Value{"reduce", reduce}.one_of<Reduce>(
      {{"sum", Reduce::Sum}, {"mean", Reduce::Mean}, {"max", Reduce::Max}, {"gcn", Reduce::Gcn}});
  return {context, csr_of(context, cols, rows).view(), {chosen}};
}

void run_aggregate(Context& context, const AggregationPlan& plan, const Array& x,
                   const Arrays<2>& results) {
  const auto out = matrix<float>(results[0], "out");
  const AggregateOptions options{.argmax = matrix<std::int32_t>(results[1], "argmax")};
  if (holds<Bf16>(x)) return aggregate(context, plan, matrix<const Bf16>(x, "x"), out, options);
  aggregate(context, plan, matrix<const float>(x, "x"), out, options);
}

void run_aggregate_backward(Context& context, const AggregationPlan& plan,
                            const Arrays<3>& arrays) {
  const auto& [gradient, argmax, x_gradient] = arrays;
  aggregate_backward(context, plan, matrix<const float>(gradient, "the gradient"),
                     matrix<float>(x_gradient, "x's gradient"),
                     {.argmax = matrix<std::int32_t>(argmax, "argmax")});
}

void run_edge_dot(Context& context, const AggregationPlan& plan, const Arrays<3>& arrays) {
  edge_dot(context, plan, matrix<const float>(arrays[0], "a"), matrix<const float>(arrays[1], "b"),
           span<float>(arrays[2], "out"));
}

/// One pass of a layer, whose tape is the caller's. Without an aggregate on it, it transforms
/// first.
class LayerPass {
 public:
  LayerPass(Context& context, const AggregationPlan& plan, const Arrays<4>& inputs,
            const Arrays<3>& tape, const string& activation, bool normalize)
      : context_(context),
        inputs_{matrix<const float>(inputs[0], "x"), matrix<const float>(inputs[1], "x_self"),
                matrix<const float>(inputs[2], "weight"), span<const float>(inputs[3], "bias")},
        tape_{matrix<float>(tape[0], "aggregate"), matrix<std::int32_t>(tape[1], "argmax"),
              span<float>(tape[2], "norms")},
        layer_(context, plan,
               {.neighbor_width = inputs_.neighbors.cols,
                .self_width = inputs_.self.cols,
                .out_width = inputs_.weights.cols,
                .combine = inputs[1] ? Combine::Concat : Combine::None,
                .epilogue = {activation_of(activation), normalize},
                .strategy = tape_.aggregate.cols == 0 ? LayerStrategy::TransformFirst
                                                      : LayerStrategy::Auto}) {}

  void forward(const Array& y) { layer_.forward(context_, inputs_, matrix<float>(y, "y"), tape_); }

  void backward(const Array& y, const Array& y_gradient, const Arrays<4>& gradients) {
    layer_.backward(context_, inputs_, matrix<const float>(y, "y"),
                    matrix<float>(y_gradient, "the gradient"),
                    {matrix<float>(gradients[0], "x"), matrix<float>(gradients[1], "x_self"),
                     matrix<float>(gradients[2], "weight"), span<float>(gradients[3], "bias")},
                    tape_);
  }

 private:
  static Activation activation_of(const string& name) {
    return Value{"activation", name}.one_of<Activation>({{"identity", Activation::Identity},
                                                         {"relu", Activation::Relu},
                                                         {"tanh", Activation::Tanh},
                                                         {"sigmoid", Activation::Sigmoid}});
  }

  Context context_;
  LayerInputs<float> inputs_;
  LayerTape tape_;
  Layer layer_;
};

void layer_forward(Context& context, const AggregationPlan& plan, const Arrays<4>& inputs,
                   const Arrays<3>& tape, const string& activation, bool normalize,
                   const Array& y) {
  LayerPass(context, plan, inputs, tape, activation, normalize).forward(y);
}

void layer_backward(Context& context, const AggregationPlan& plan, const Arrays<4>& inputs,
                    const Arrays<3>& tape, const string& activation, bool normalize, const Array& y,
                    const Array& y_gradient, const Arrays<4>& gradients) {
  LayerPass(context, plan, inputs, tape, activation, normalize).backward(y, y_gradient, gradients);
}

WalkPlan walk_plan(Context& context, std::int64_t nodes, const Arrays<3>& rows, double p,
                   double q) {
  return make_walk_plan(context,
                        device_csr(context, nodes, index_span(rows[0].value(), "the offsets"),
                                   index_span(rows[1].value(), "the indices"),
                                   span<const float>(rows[2], "weights"), kWalkedGraph),
                        {p, q});
}

void run_walks(Context& context, const WalkPlan& plan, const Array& starts, std::uint64_t seed,
               const Array& walks) {
  random_walks(context, plan, matrix<NodeId>(walks, "walks"),
               {.seed = seed, .starts = span<const NodeId>(starts, "start")});
}

void run_pair_loss(Context& context, const Arrays<4>& pairs, const Arrays<2>& tables,
                   const Arrays<3>& results, const string& decoder, const string& loss) {
  const PairLossOptions options{
      Value{"decoder", decoder}.one_of<Decoder>(
          {{"dot", Decoder::Dot}, {"squared_distance", Decoder::SquaredDistance}}),
      Value{"loss", loss}.one_of<Loss>({{"negative_sampling", Loss::NegativeSampling},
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
  // Python only holds these.
  [[maybe_unused]] const nb::class_<AggregationPlan> aggregation(module, "AggregationPlan");
  [[maybe_unused]] const nb::class_<WalkPlan> walks(module, "WalkPlan");
  module.def("aggregation_plan", aggregation_plan, unlocked);
  module.def("aggregate", run_aggregate, unlocked);
  module.def("aggregate_backward", run_aggregate_backward, unlocked);
  module.def("edge_dot", run_edge_dot, unlocked);
  module.def("layer_forward", layer_forward, unlocked);
  module.def("layer_backward", layer_backward, unlocked);
  module.def("walk_plan", walk_plan, unlocked);
  module.def("random_walks", run_walks, unlocked);
  module.def("pair_loss", run_pair_loss, unlocked);
}

}  // namespace hopvec::python
