// A second-order step with no rejection, in time proportional to the shorter of its two rows (times
// a logarithm): weigh the three kinds of step, choose a kind, and then choose an entry of that
// kind.
#pragma once

#include <cstdint>

#include "kernels/common/search.hpp"
#include "kernels/common/walk.hpp"

namespace hopvec::kernels {

HOPVEC_HOST_DEVICE NeighbourSet neighbours_of(const WalkRow& row) {
  return {row.node, row.begin, row.size};
}

/// Where `node` is in the row, or where it would go.
HOPVEC_HOST_DEVICE std::uint32_t position_of(const WalkGraph& graph, const WalkRow& row,
                                             NodeId node) {
  const Arc* arcs = graph.arcs + row.begin;
  return first_position(row.size, [=](std::uint32_t i) { return arcs[i].node >= node; });
}

/// The whole-number weight of each kind of step, before its factor.
struct StepWeights {
  std::uint64_t back = 0;
  std::uint64_t common = 0;
  std::uint64_t outward = 0;
};

/// The step out of `here` after one from `previous`, which is at position `back` of here, or -1.
class ExactStep {
 public:
  HOPVEC_HOST_DEVICE ExactStep(const WalkGraph& graph, const WalkRow& previous, const WalkRow& here,
                               std::int32_t back)
      : graph_(graph), previous_(previous), here_(here), back_(back) {}

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t total_weight() const {
    return weight_before(here_.size);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t back_weight() const {
    return back_ < 0 ? 0 : weight(back_);
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE StepWeights weights() const {
    std::uint64_t common = 0;
    for_each_common([&](const auto& locate) {
      common += located_weight(locate);
      return true;
    });
    const std::uint64_t back = back_weight();
    return {back, common, total_weight() - back - common};
  }

  /// A position in here's row.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t draw(const RandomWords& random) const {
    const StepWeights plain = weights();
    const StepWeights biased = with_factors(plain);
    const std::uint64_t kind =
        wide_below(biased.back + biased.common + biased.outward, random.word[0], random.word[1]);
    if (kind < biased.back) return back_;
    if (kind < biased.back + biased.common) {
      return common_at(wide_below(plain.common, random.word[2], random.word[3]));
    }
    return outward_at(wide_below(plain.outward, random.word[2], random.word[3]));
  }

 private:
  /// Uniform in [0, count): the high half of a 128-bit product.
  HOPVEC_HOST_DEVICE static std::uint64_t wide_below(std::uint64_t count, std::uint32_t high,
                                                     std::uint32_t low) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(Wide{std::uint64_t{high} << 32 | low} * count >> 64);
  }

  /// With no sum to fuse into a product, every processor rounds this alike.
  [[nodiscard]] HOPVEC_HOST_DEVICE StepWeights with_factors(const StepWeights& plain) const {
    const double back = static_cast<double>(plain.back) * graph_.factors.back;
    const double common = static_cast<double>(plain.common) * graph_.factors.common;
    const double outward = static_cast<double>(plain.outward) * graph_.factors.outward;
    const double larger = back > common ? back : common;
    const double scale = 0x1p61 / (larger > outward ? larger : outward);
    return {static_cast<std::uint64_t>(back * scale), static_cast<std::uint64_t>(common * scale),
            static_cast<std::uint64_t>(outward * scale)};
  }

  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t weight_before(std::uint32_t position) const {
    if (graph_.running_weights == nullptr || position == 0) return position;
    return graph_.running_weights[here_.begin + position - 1];
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t weight(std::uint32_t position) const {
    return weight_before(position + 1) - weight_before(position);
  }

  template <typename Locate>
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t located_weight(const Locate& locate) const {
    return graph_.running_weights == nullptr ? 1 : weight(locate());
  }

  /// Visits the common steps in order, for as long as `visit` returns true. It is handed a function
  /// that gives the step's position, because that may take a search.
  template <typename Visit>
  HOPVEC_HOST_DEVICE void for_each_common(const Visit& visit) const {
    if (graph_.buckets == nullptr) return;
    const bool scan_here = here_.size <= previous_.size;
    const WalkRow scanned = scan_here ? here_ : previous_;
    const NeighbourSet other = neighbours_of(scan_here ? previous_ : here_);
    for (std::uint32_t i = 0; i < scanned.size; ++i) {
      const NodeId node = graph_.arcs[scanned.begin + i].node;
      if (node == previous_.node || !other.contains(graph_.buckets, node)) continue;
      if (!visit([&] { return scan_here ? i : position_of(graph_, here_, node); })) return;
    }
  }

  /// The common step that covers `point` when their weights are laid end to end.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t common_at(std::uint64_t point) const {
    std::uint32_t found = 0;
    std::uint64_t covered = 0;
    for_each_common([&](const auto& locate) {
      covered += located_weight(locate);
      if (covered > point) found = locate();
      return covered <= point;
    });
    return found;
  }

  /// Likewise for outward steps: moves the point past each other step that starts at or before it.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint32_t outward_at(std::uint64_t point) const {
    const auto pass = [&](std::uint32_t position) {
      const bool before = weight_before(position) <= point;
      if (before) point += weight(position);
      return before;
    };
    bool back_ahead = back_ >= 0;
    for_each_common([&](const auto& locate) {
      const std::uint32_t position = locate();
      if (back_ahead && static_cast<std::uint32_t>(back_) < position) {
        back_ahead = false;
        pass(back_);
      }
      return pass(position);
    });
    if (back_ahead) pass(back_);
    if (graph_.running_weights == nullptr) return static_cast<std::uint32_t>(point);
    const std::uint64_t* running = graph_.running_weights + here_.begin;
    return first_position(here_.size, [=](std::uint32_t i) { return running[i] > point; });
  }

  const WalkGraph& graph_;
  WalkRow previous_;
  WalkRow here_;
  std::int32_t back_;
};

}  // namespace hopvec::kernels
