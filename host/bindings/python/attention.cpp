// Both passes take the seven inputs, a seed of one element, and then their own arrays.
#include "hopvec/ops/attention.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "host/bindings/python/arrays.hpp"

namespace hopvec::python {
namespace {

constexpr std::size_t kInputs = 7;
constexpr std::size_t kOwn = kInputs + 1;
constexpr std::size_t kGradients = kOwn + 3;

/// The score, the heads, the negative slope, the scale and the dropout.
using Settings = std::tuple<std::string, int, float, float, float>;

template <typename T>
AttentionArrays<T> arrays_from(const OptionalArray* first) {
  return {matrix<T>(first[0], "queries"),     matrix<T>(first[1], "keys"),
          matrix<T>(first[2], "values"),      span<T>(first[3], "score_weights"),
          matrix<T>(first[4], "edge_terms"),  matrix<T>(first[5], "edge_features"),
          matrix<T>(first[6], "edge_weights")};
}

/// The seed stays on the device, where a replayed step draws it afresh.
AttentionOptions options_of(const Settings& settings, const OptionalArray& seed) {
  using enum AttentionScore;
  const auto& [score, heads, negative_slope, scale, dropout] = settings;
  const auto drawn = span<const std::int64_t>(seed, "the seed");
  const Step step{0,
                  {reinterpret_cast<const std::uint64_t*>(drawn.data), drawn.size, drawn.device}};
  return {one_of<AttentionScore>("score", score, {{"gat", Gat}, {"gatv2", Gatv2}, {"dot", Dot}}),
          heads,
          negative_slope,
          scale,
          dropout,
          {.step = step}};
}

void forward(Context& context, const AggregationPlan& plan, const Arrays<kGradients>& arrays,
             const Settings& settings) {
  attention(context, plan, arrays_from<const float>(arrays.data()),
            {matrix<float>(arrays[kOwn], "out"), matrix<float>(arrays[kOwn + 1], "statistics"),
             matrix<float>(arrays[kOwn + 2], "coefficients")},
            options_of(settings, arrays[kInputs]));
}

void backward(Context& context, const AggregationPlan& plan,
              const Arrays<kGradients + kInputs>& arrays, const Settings& settings) {
  attention_backward(context, plan, arrays_from<const float>(arrays.data()),
                     {matrix<const float>(arrays[kOwn], "the gradient"),
                      matrix<const float>(arrays[kOwn + 1], "statistics"),
                      matrix<const float>(arrays[kOwn + 2], "the coefficients' gradient")},
                     arrays_from<float>(arrays.data() + kGradients),
                     options_of(settings, arrays[kInputs]));
}

}  // namespace

void bind_attention(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  module.def("attention", forward, unlocked);
  module.def("attention_backward", backward, unlocked);
}

}  // namespace hopvec::python
