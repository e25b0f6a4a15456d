// Walker's alias method: a weighted draw in constant time, in integers, so that every back end
// draws alike.
#pragma once

#include <cstdint>

#include "hopvec/ops/step.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::kernels {

/// Slot i gives i if a random word is below `threshold`, and otherwise `alias`.
struct alignas(8) AliasSlot {
  std::uint32_t threshold;
  std::int32_t alias;
};

struct AliasTable {
  const AliasSlot* slots = nullptr;
  std::int32_t size = 0;
};

/// Uses the first three words.
HOPVEC_HOST_DEVICE std::int32_t draw(const AliasTable& table, const RandomWords& random) {
  const auto index = static_cast<std::int32_t>(below(table.size, random.word[0], random.word[1]));
  const AliasSlot slot = table.slots[index];
  // A mask, because a branch here could not be predicted and would wait for the load.
  const std::int32_t keep = -static_cast<std::int32_t>(random.word[2] < slot.threshold);
  return (index & keep) | (slot.alias & ~keep);
}

struct DrawNodesArgs {
  AliasTable table;
  Span<NodeId> out;
  std::uint64_t key = 0;
  Step step;
};

HOPVEC_HOST_DEVICE NodeId drawn_node(const DrawNodesArgs& args, std::int64_t index) {
  return draw(args.table, philox(args.key, index, step_number(args.step)));
}

}  // namespace hopvec::kernels
