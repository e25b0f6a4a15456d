#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/sample.hpp"
#include "kernels/common/sample.hpp"

namespace hopvec {

/// Builds alias tables by Vose's method, keeping its work space from one table to the next.
class AliasBuilder {
 public:
  /// The weights are finite, none is negative and one is positive. A weight of 0 is never drawn.
  void build(std::span<const float> weights, std::span<kernels::AliasSlot> slots);

 private:
  std::vector<double> shares_;
  std::vector<std::int32_t> light_;
  std::vector<std::int32_t> heavy_;
};

struct NodeDistribution::Data {
  Buffer<kernels::AliasSlot> slots;

  [[nodiscard]] kernels::AliasTable table() const {
    return {slots.data(), static_cast<std::int32_t>(slots.size())};
  }
};

}  // namespace hopvec
