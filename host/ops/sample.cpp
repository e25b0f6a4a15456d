#include "hopvec/ops/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/sparse/device_array.hpp"

namespace hopvec {

NodeDistribution::NodeDistribution(Context& context, std::span<const float> weights) {
  const OpCall call(context, "NodeDistribution");
  call.require(std::ssize(weights) <= std::numeric_limits<NodeId>::max(),
               "{} weights are more than there can be nodes", weights.size());
  for (std::size_t node = 0; node < weights.size(); ++node) {
    call.require(std::isfinite(weights[node]) && weights[node] >= 0,
                 "node {} has the weight {}; it must be finite and not negative", node,
                 weights[node]);
  }
  call.require(std::any_of(weights.begin(), weights.end(), [](float weight) { return weight > 0; }),
               "no weight is positive");
  const DeviceArray<float> on_device(context, {weights.data(), std::ssize(weights)});
  *this = make_distribution(context, on_device.view());
}

NodeId NodeDistribution::nodes() const {
  return data_->table().size;
}

void draw_nodes(Context& context, const NodeDistribution& distribution, Span<NodeId> out,
                const RandomKey& key) {
  const OpCall call(context, "draw_nodes");
  call.on_device("distribution", data_of(distribution).slots.view().device);
  call.span("out", out);
  call.step(key.step);
  if (out.empty()) return;
  call.backend().draw_nodes({data_of(distribution).table(), out,
                             kernels::philox_key(key.seed, kernels::Purpose::DrawNodes, key.stream),
                             key.step});
}

}  // namespace hopvec
