#pragma once

#include <memory>
#include <span>
#include <utility>

#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// An immutable distribution over nodes on a context's device, such as the one that negatives are
/// drawn from. Copies share its memory.
class NodeDistribution {
 public:
  /// Node i has probability proportional to weights[i], which are on the host. Throws Error if one
  /// is negative or not finite, or if none is positive.
  HOPVEC_API NodeDistribution(Context& context, std::span<const float> weights);

  [[nodiscard]] HOPVEC_API NodeId nodes() const;

  struct Data;

 private:
  friend struct Access;
  explicit NodeDistribution(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// Fills `out` with independent draws.
HOPVEC_API void draw_nodes(Context& context, const NodeDistribution& distribution, Span<NodeId> out,
                           const RandomKey& key);

}  // namespace hopvec
