#include "hopvec/ops/attention.hpp"

#include "host/bindings/c/csr.hpp"

using namespace hopvec;
using namespace hopvec::c;

namespace {

AttentionOptions convert(const hopvec_attention_options* options, Device device) {
  using enum AttentionScore;
  const auto given = read(options, "options");
  AttentionOptions own{
      .score = choice(given.score, {Gat, Gatv2, Dot}, "score"),
      .dropout = given.dropout,
      .key = {given.seed, 0, {given.step, optional_span(given.step_counter, 1, device)}}};
  if (given.heads != 0) own.heads = given.heads;
  if (given.negative_slope != 0) own.negative_slope = given.negative_slope;
  if (given.zero_slope != 0) own.negative_slope = 0;
  if (given.scale != 0) own.scale = given.scale;
  return own;
}

template <typename T>
AttentionArrays<T> convert(const hopvec_attention_arrays* arrays, Device device, const char* name) {
  const auto given = read(&present(arrays, name), name);
  return {view<T>(given.queries, device, "queries"),
          view<T>(given.keys, device, "keys"),
          view<T>(given.values, device, "values"),
          row_of<T>(given.score_weights, device, "score_weights"),
          view<T>(given.edge_terms, device, "edge_terms"),
          view<T>(given.edge_features, device, "edge_features"),
          view<T>(given.edge_weights, device, "edge_weights")};
}

}  // namespace

hopvec_status hopvec_attention(hopvec_context* context, const hopvec_aggregation_plan* plan,
                               const hopvec_attention_arrays* inputs, hopvec_matrix out,
                               hopvec_matrix statistics, hopvec_matrix coefficients,
                               const hopvec_attention_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    attention(*context, present(plan, "plan"), convert<const float>(inputs, device, "inputs"),
              {view<float>(out, device, "out"), view<float>(statistics, device, "statistics"),
               view<float>(coefficients, device, "coefficients")},
              convert(options, device));
  });
}

hopvec_status hopvec_attention_backward(hopvec_context* context,
                                        const hopvec_aggregation_plan* plan,
                                        const hopvec_attention_arrays* inputs,
                                        hopvec_matrix out_gradient, hopvec_matrix statistics,
                                        hopvec_matrix coefficients_gradient,
                                        const hopvec_attention_arrays* gradients,
                                        const hopvec_attention_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    attention_backward(*context, present(plan, "plan"),
                       convert<const float>(inputs, device, "inputs"),
                       {view<const float>(out_gradient, device, "out_gradient"),
                        view<const float>(statistics, device, "statistics"),
                        view<const float>(coefficients_gradient, device, "coefficients_gradient")},
                       convert<float>(gradients, device, "gradients"), convert(options, device));
  });
}
