#include "kernels/common/skipgram.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

/// Gathers the steps of some tiles, all measured from the same tables, and then takes them.
class Round {
 public:
  Round(const SkipGramArgs& args, const RateCap& cap) : args_(args), cap_(cap) {}

  void add_tile(std::int64_t walk, int start) {
    const Tile tile = tile_at(args_, walk, walk_length(args_, walk), start);
    const NodeId* nodes = args_.walks.row(walk);
    for (int i = start; i < start + tile.positions; ++i) {
      const auto copies = std::count(nodes + start, nodes + start + tile.positions, nodes[i]);
      const Centre centre{nodes[i], static_cast<int>(copies), walk_rate(args_, walk)};
      double pairs = 0;
      for (int j = 0; j < tile.length; ++j) {
        const double weight = pair_weight(args_.options.window, j - i);
        if (weight > 0) add_term(centre, nodes[j], 1, weight);
        pairs += weight;
      }
      for (int target = tile.contexts; target < tile.targets; ++target) {
        add_term(centre, target_node(args_, tile, target), -1, pairs / kDrawsPerNegative);
      }
      if (args_.totals != nullptr) args_.totals[1] += pairs;
    }
  }

  void take_steps() const {
    for (const auto& [row, step] : steps_) {
      for (std::size_t c = 0; c < step.size(); ++c) row[c] = static_cast<float>(row[c] + step[c]);
    }
  }

 private:
  struct Centre {
    NodeId node;
    int copies;
    float rate;
  };

  /// The term is weight * softplus(-sign * u . v).
  void add_term(const Centre& centre, NodeId context, double sign, double weight) {
    const std::int64_t width = args_.embeddings.cols;
    float* u = args_.embeddings.row(centre.node);
    float* v = args_.contexts.row(context);
    double score = 0;
    for (std::int64_t c = 0; c < width; ++c) score += double{u[c]} * v[c];
    if (args_.totals != nullptr) args_.totals[0] += weight * softplus(-sign * score);
    const double pull = weight * sign * sigmoid(-sign * score);
    add_step(u, cap_(centre.rate, centre.node, centre.copies) * pull, v);
    add_step(v, cap_(centre.rate, context) * pull, u);
  }

  void add_step(float* row, double factor, const float* direction) {
    std::vector<double>& step = steps_.try_emplace(row, args_.embeddings.cols).first->second;
    for (std::size_t c = 0; c < step.size(); ++c) step[c] += factor * direction[c];
  }

  const SkipGramArgs& args_;
  RateCap cap_;
  std::map<float*, std::vector<double>> steps_;
};

}  // namespace

void ReferenceBackend::skipgram(const SkipGramArgs& args) {
  const int side_by_side = options().deterministic ? walks_side_by_side(args, kHostRoundWalks) : 1;
  std::vector<std::uint32_t> visits(args.embeddings.rows);
  const RateCap cap = take_census(args, side_by_side, visits.data());
  for (std::int64_t first = 0; first < args.walks.rows; first += side_by_side) {
    const std::int64_t last = std::min(first + side_by_side, args.walks.rows);
    for (int start = 0; start < args.walks.cols; start += kTilePositions) {
      Round round(args, cap);
      for (std::int64_t walk = first; walk < last; ++walk) round.add_tile(walk, start);
      round.take_steps();
    }
  }
}

}  // namespace hopvec::kernels
