// The steps that make, from walkable rows, the tables that only node2vec's walks read.
#pragma once

#include <cstdint>

#include "kernels/common/biased_walk.hpp"
#include "kernels/common/row_pieces.hpp"

namespace hopvec::kernels {

/// Each row adds up to about 2^60, and no weight rounds to 0.
class WholeWeights {
 public:
  HOPVEC_HOST_DEVICE explicit WholeWeights(double row_total) : scale_(0x1p60 / row_total) {}

  HOPVEC_HOST_DEVICE std::uint64_t operator()(float weight) const {
    const auto whole = static_cast<std::int64_t>(weight * scale_);
    return whole > 1 ? whole : 1;
  }

 private:
  double scale_;
};

HOPVEC_HOST_DEVICE bool outweighs_the_rest(std::uint64_t weight, std::uint64_t total) {
  return weight > total - weight;
}

struct SumWholeWeights {
  CutRows cut;
  const float* weights;
  const double* totals;
  std::uint64_t* sums;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    std::uint64_t sum = 0;
    if (piece.begin != piece.end) {
      const WholeWeights whole(totals[piece.row_id]);
      for (std::int64_t entry = piece.begin; entry < piece.end; ++entry)
        sum += whole(weights[entry]);
    }
    sums[piece.id] = sum;
  }
};

/// Leaves of the weights only those for the minor alias tables: the rest of a row whose largest
/// weight outweighs them.
struct WriteRunningWeights {
  CutRows cut;
  float* weights;
  const double* totals;
  const std::uint64_t* running_sums;
  std::uint64_t* running_weights;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    if (piece.begin == piece.end) return;
    const WholeWeights whole(totals[piece.row_id]);
    const std::uint64_t base = sum_before(running_sums, piece.row_id);
    const bool has_major = outweighs_the_rest(
        whole(1), sum_before(running_sums, piece.row_id + piece.row_pieces()) - base);
    std::uint64_t running = sum_before(running_sums, piece.id) - base;
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      running += whole(weights[entry]);
      running_weights[entry] = running;
      if (!has_major || weights[entry] == 1) weights[entry] = 0;
    }
  }
};

/// How far the CPU has come through a row.
struct RowCursor {
  std::int64_t begin;
  std::int32_t passed;
  std::int32_t size;
};

/// Sets each arc's `node` and `back`.
struct LinkArcs {
  CutRows cut;
  const NodeId* nodes;
  Arc* arcs;
  RowCursor* cursors;  ///< The CPU's work space, one for each row, with which it needs no search.

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      const NodeId node = nodes[entry];
      const NodeId* row = nodes + cut.offsets[node];
      const auto size = static_cast<std::uint32_t>(cut.offsets[node + 1] - cut.offsets[node]);
      const std::uint32_t back =
          first_position(size, [&](std::uint32_t i) { return row[i] >= piece.row; });
      const bool two_way = back < size && row[back] == piece.row;
      arcs[entry] = {node, two_way ? static_cast<std::int32_t>(back) : -1, 0, 0, 0};
    }
  }
};

/// An item is a bucket.
struct EmptyBuckets {
  std::int64_t items;
  NeighbourBucket* buckets;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t bucket, auto /*atomics*/) const {
    NeighbourBucket empty;
    for (NodeId& node : empty.nodes) node = kNoNode;
    buckets[bucket] = empty;
  }
};

/// A node takes the place of a larger one, which moves on. In whatever order they come, the sets
/// end as if they had come in ascending order (Shun and Blelloch, SPAA 2014).
struct FillBuckets {
  CutRows cut;
  const Arc* arcs;
  NeighbourBucket* buckets;

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto atomics) const {
    const NeighbourSet set(piece.row, piece.row_begin, piece.row_size());
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
      if (piece.alone) {
        append(set, arcs[entry].node);
      } else {
        insert(set, arcs[entry].node, atomics);
      }
    }
  }

 private:
  HOPVEC_HOST_DEVICE void append(const NeighbourSet& set, NodeId node) const {
    std::int64_t bucket = set.home(node);
    while (buckets[bucket].full()) bucket = set.after(bucket);
    int taken = 0;
    for (const NodeId held : buckets[bucket].nodes) taken += held == kNoNode ? 0 : 1;
    buckets[bucket].nodes[taken] = node;
  }

  HOPVEC_HOST_DEVICE void insert(const NeighbourSet& set, NodeId node, auto atomics) const {
    // Without its sign, kNoNode is the largest.
    auto carried = static_cast<std::uint32_t>(node);
    for (std::int64_t bucket = set.home(node);; bucket = set.after(bucket)) {
      for (NodeId& place : buckets[bucket].nodes) {
        const std::uint32_t held = atomics.lower(reinterpret_cast<std::uint32_t*>(&place), carried);
        if (held == static_cast<std::uint32_t>(kNoNode)) return;
        carried = held > carried ? held : carried;
      }
    }
  }
};

/// Sets the shares of a trial that follows each arc; biased_walk.hpp explains them. Where one row
/// is short, the kinds of step are cheap to weigh now. If only one of common and outward occurs, no
/// trial then needs a look-up; and if nearly all trials would fail, none is made.
struct PlanTrials {
  static constexpr std::uint32_t kShortRow = 8;

  CutRows cut;
  WalkGraph graph;
  Arc* arcs;  ///< The graph's.

  HOPVEC_HOST_DEVICE void operator()(const Piece& piece, auto /*atomics*/) const {
    const WalkRow from{piece.row_begin, piece.row_size(), piece.row};
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) {
#ifndef __CUDA_ARCH__
      constexpr std::int64_t kAhead = 16;
      if (entry + kAhead < cut.entries) __builtin_prefetch(cut.offsets + arcs[entry + kAhead].node);
#endif
      const WalkRow to = row_of(graph, arcs[entry].node);
      if (to.size != 0) plan(from, to, arcs[entry]);
    }
  }

 private:
  /// Rounded before it is added to. nvcc would fuse the two, which the host does not.
  HOPVEC_HOST_DEVICE static double product(std::uint64_t weight, double factor) {
    const auto exact = static_cast<double>(static_cast<std::int64_t>(weight));
#ifdef __CUDA_ARCH__
    return __dmul_rn(exact, factor);
#else
    return exact * factor;
#endif
  }

  HOPVEC_HOST_DEVICE static std::uint32_t chances_for(double share) {
    return static_cast<std::uint32_t>(share * kChances);
  }

  HOPVEC_HOST_DEVICE void plan(const WalkRow& from, const WalkRow& to, Arc& arc) const {
    const StepFactors& factors = graph.factors;
    const ExactStep step(graph, from, to, arc.back);
    const bool avoids_back =
        arc.back >= 0 && (graph.running_weights == nullptr ||
                          outweighs_the_rest(step.back_weight(), step.total_weight()));
    const std::uint64_t drawn = step.total_weight() - (avoids_back ? step.back_weight() : 0);
    const double back = product(step.back_weight(), factors.back);
    const bool favours_common = BiasedWalker::favours_common(graph);
    double low = favours_common ? factors.outward : factors.common;
    double high = favours_common ? factors.common : factors.outward;
    if (from.size <= kShortRow || to.size <= kShortRow) {
      const StepWeights weights = step.weights();
      if (weights.common == 0) low = high = factors.outward;
      if (weights.outward == 0) low = high = factors.common;
      const double kept = back + product(weights.common, factors.common) +
                          product(weights.outward, factors.outward);
      if (kept * BiasedWalker::kLeastTrials < back + product(drawn, high)) return;
    }
    const double tried = back + product(drawn, high);
    const std::uint32_t sure = chances_for((back + product(drawn, low)) / tried);
    arc.avoids_back = avoids_back ? 1 : 0;
    arc.return_below = chances_for(back / tried);
    arc.sure_up_to = sure < 1 ? 1 : (sure < kAlwaysSure ? sure : kAlwaysSure);
  }
};

}  // namespace hopvec::kernels
