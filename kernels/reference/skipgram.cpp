#include "kernels/common/skipgram.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "kernels/common/skipgram_bucket.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

/// Gathers the steps of some terms, all measured from the same tables, and then takes them.
class Round {
 public:
  struct Centre {
    NodeId node;
    int copies;
    float rate;
  };

  template <typename Args>
  Round(const Args& args, const TileCaps& caps)
      : embeddings_(args.embeddings), contexts_(args.contexts), totals_(args.totals), caps_(caps) {}

  void add_pair(const Centre& centre, NodeId context, double weight) {
    if (weight == 0) return;
    add_term(centre, context, 1, weight);
    if (totals_ != nullptr) totals_[1] += weight;
  }
  void add_negative(const Centre& centre, NodeId context, double weight) {
    add_term(centre, context, -1, weight);
  }

  void take_steps() const {
    for (const auto& [row, step] : steps_) {
      for (std::size_t c = 0; c < step.size(); ++c) row[c] = static_cast<float>(row[c] + step[c]);
    }
  }

 private:
  /// The term is weight * softplus(-sign * u . v).
  void add_term(const Centre& centre, NodeId context, double sign, double weight) {
    float* u = embeddings_.row(centre.node);
    float* v = contexts_.row(context);
    double score = 0;
    for (std::int64_t c = 0; c < embeddings_.cols; ++c) score += double{u[c]} * v[c];
    if (totals_ != nullptr) totals_[0] += weight * softplus(-sign * score);
    const double pull = weight * sign * sigmoid(-sign * score);
    add_step(u, caps_.embeddings(centre.rate, centre.node, centre.copies) * pull, v);
    add_step(v, caps_.contexts(centre.rate, context) * pull, u);
  }

  void add_step(float* row, double factor, const float* direction) {
    std::vector<double>& step = steps_.try_emplace(row, embeddings_.cols).first->second;
    for (std::size_t c = 0; c < step.size(); ++c) step[c] += factor * direction[c];
  }

  MatrixView<float> embeddings_;
  MatrixView<float> contexts_;
  double* totals_;
  TileCaps caps_;
  std::map<float*, std::vector<double>> steps_;
};

void add_tile(const SkipGramArgs& args, const Tile& tile, Round& round) {
  const NodeId* nodes = args.walks.row(tile.walk);
  const NodeId* own = nodes + tile.start;
  for (int i = tile.start; i < tile.start + tile.positions; ++i) {
    const auto copies = static_cast<int>(std::count(own, own + tile.positions, nodes[i]));
    const Round::Centre centre{nodes[i], copies, walk_rate(args, tile.walk)};
    double pairs = 0;
    for (int j = 0; j < tile.length; ++j) {
      const double weight = pair_weight(args.options.window, j - i);
      round.add_pair(centre, nodes[j], weight);
      pairs += weight;
    }
    for (int target = tile.contexts; target < tile.targets; ++target) {
      round.add_negative(centre, target_node(args, tile, target), pairs / kDrawsPerNegative);
    }
  }
}

void add_tile(const BucketArgs& args, const Tile& tile, Round& round) {
  if (tile.positions == 0) return;
  const std::span sources(args.sources_of(tile), tile.positions);
  const std::span targets(args.targets.data, args.targets.size);
  const std::int32_t first_place = sources.front().place;
  for (const Visit& source : sources) {
    const auto copies = static_cast<int>(std::ranges::count(sources, source.row(), &Visit::row));
    const Round::Centre centre{source.row(), copies, args.rate};
    auto target = std::ranges::lower_bound(targets, source.place - args.window, {}, &Visit::place);
    for (; target != targets.end() && target->place - source.place <= args.window; ++target) {
      round.add_pair(centre, target->row(), pair_weight(args.window, target->place - source.place));
    }
    for (int index = 0; index < tile_negatives(args, first_place); ++index) {
      round.add_negative(centre, draw(args.noise, negative_words(args, first_place, index)),
                         negative_weight(args, source));
    }
  }
}

template <typename Args>
void train_in_rounds(const Args& args, const TileCaps& caps, int side_by_side) {
  for (std::int64_t first = 0; first < walk_count(args); first += side_by_side) {
    const std::int64_t last = std::min(first + side_by_side, walk_count(args));
    for (int start = 0; start < longest_walk(args); start += kTilePositions) {
      Round round(args, caps);
      for (std::int64_t walk = first; walk < last; ++walk) {
        add_tile(args, tile_at(args, walk, walk_length(args, walk), start), round);
      }
      round.take_steps();
    }
  }
}

}  // namespace

void ReferenceBackend::skipgram(const SkipGramArgs& args) {
  const int side_by_side =
      options().deterministic ? walks_side_by_side(args, kHostRoundWalks, true) : 1;
  std::vector<std::uint32_t> visits(args.embeddings.rows);
  const RateCap cap = take_census(args, side_by_side, visits.data());
  train_in_rounds(args, {cap, cap}, side_by_side);
}

void ReferenceBackend::skipgram_bucket(const BucketArgs& args) {
  const int side_by_side =
      options().deterministic ? walks_side_by_side(args, kHostRoundWalks, true) : 1;
  train_in_rounds(args, tile_caps(args, side_by_side), side_by_side);
}

}  // namespace hopvec::kernels
