#include "host/ops/alias_table.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace hopvec {

void AliasBuilder::build(std::span<const float> weights, std::span<kernels::AliasSlot> slots) {
  const auto size = static_cast<std::int32_t>(weights.size());
  const double scale = size / std::accumulate(weights.begin(), weights.end(), 0.0);
  shares_.resize(size);
  light_.clear();
  heavy_.clear();
  for (std::int32_t i = 0; i < size; ++i) {
    shares_[i] = weights[i] * scale;
    (shares_[i] < 1 ? light_ : heavy_).push_back(i);
    slots[i] = {std::numeric_limits<std::uint32_t>::max(), i};
  }
  while (!light_.empty() && !heavy_.empty()) {
    const std::int32_t taker = light_.back();
    const std::int32_t giver = heavy_.back();
    light_.pop_back();
    slots[taker] = {static_cast<std::uint32_t>(shares_[taker] * 0x1p32), giver};
    shares_[giver] = std::max(0.0, shares_[giver] - (1 - shares_[taker]));
    if (shares_[giver] < 1) {
      heavy_.pop_back();
      light_.push_back(giver);
    }
  }
  // Whatever is left has a share of 1 but for rounding, and keeps its whole slot.
}

}  // namespace hopvec
