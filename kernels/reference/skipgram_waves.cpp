#include "kernels/reference/skipgram_waves.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/common/skipgram_pieces.hpp"

namespace hopvec::kernels {
namespace {

float in_bf16(float value) {
  return to_float(to_bf16(value));
}

class Census {
 public:
  Census(const SkipGramArgs& args, int blocks) : sightings_(args.embeddings.rows) {
    const std::int64_t stride = census_stride(count_paired_walks(args), piece_census_walks(blocks));
    for (std::int64_t walk = 0; walk < args.walks.rows; walk += stride) {
      const int length = walk_length(args, walk);
      for (int i = 0; i < length && length >= 2; ++i, ++all_visits_) {
        ++sightings_[args.walks.row(walk)[i]].visits;
        if (args.options.negatives > 0) ++sightings_[census_draw(args, walk, i)].draws;
      }
    }
  }

  [[nodiscard]] float visits(NodeId node) const { return share(sightings_[node].visits); }
  [[nodiscard]] float draws(NodeId node) const { return share(sightings_[node].draws); }

 private:
  [[nodiscard]] float share(std::uint32_t count) const {
    return static_cast<float>(count / std::max(1.0, all_visits_));
  }

  std::vector<Sightings> sightings_;
  double all_visits_ = 0;
};

/// A block's copy of a table's row, and the step that it has measured for it.
struct HeldRow {
  HeldRow(MatrixView<float> table, NodeId of_node, float uncapped_rate)
      : node(of_node),
        rate(uncapped_rate),
        home(table.row(of_node)),
        values(table.cols),
        step(table.cols) {
    std::transform(home, home + table.cols, values.begin(), in_bf16);
  }

  void take_step(float capped_rate) {
    for (std::size_t c = 0; c < step.size(); ++c) home[c] += capped_rate * step[c];
    std::ranges::fill(step, 0.0F);
  }

  NodeId node;
  float rate;
  float* home;
  std::vector<float> values;
  std::vector<float> step;
};

class Block {
 public:
  Block(const SkipGramArgs& args, int number, int blocks)
      : args_(args), blocks_(blocks), next_{number, 0} {}

  /// Packs and reads the next piece, and measures its pairs. Returns whether there was one.
  bool begin_piece() {
    embeddings_.clear();
    contexts_.clear();
    partners_.clear();
    while (embeddings_.empty() && next_.walk < args_.walks.rows) pack();
    pairs_.assign(embeddings_.size(), 0);
    for (int i = 0; i < std::ssize(embeddings_); ++i) {
      for (int j = partners_[i].first; j <= partners_[i].last; ++j) {
        const float weight = pair_weight(args_.options.window, j - i);
        add_term(embeddings_[i], contexts_[j], 1, weight);
        pairs_[i] += weight;
      }
      if (args_.totals != nullptr) args_.totals[1] += pairs_[i];
    }
    return !embeddings_.empty();
  }

  void measure_negatives(int first, int last) {
    negatives_.clear();
    for (int index = first; index < last && !embeddings_.empty(); ++index) {
      HeldRow& negative = negatives_.emplace_back(
          args_.contexts, piece_negative(args_, first_.walk, first_.start, index),
          walk_rate(args_, first_.walk));
      for (std::size_t i = 0; i < embeddings_.size(); ++i) {
        add_term(embeddings_[i], negative, -1, pairs_[i] * negative_share(args_.options));
      }
    }
  }

  void take_steps(const PieceCap& cap, const Census& census) {
    const auto count = [](const std::vector<HeldRow>& rows, NodeId node) {
      return static_cast<int>(std::ranges::count(rows, node, &HeldRow::node));
    };
    for (HeldRow& row : embeddings_) {
      row.take_step(
          cap.of_embedding(row.rate, count(embeddings_, row.node), census.visits(row.node)));
    }
    for (std::vector<HeldRow>* rows : {&contexts_, &negatives_}) {
      for (HeldRow& row : *rows) {
        const float share = std::max(census.visits(row.node), census.draws(row.node));
        row.take_step(cap.of_context(row.rate, count(contexts_, row.node),
                                     count(negatives_, row.node), share));
      }
    }
  }

 private:
  struct Place {
    std::int64_t walk;
    int start;
  };

  void pack() {
    first_ = next_;
    const int window = args_.options.window;
    for (int seen = 0; seen < kPieceWalks && next_.walk < args_.walks.rows; ++seen) {
      const int length = walk_length(args_, next_.walk);
      const int left = length < 2 ? 0 : length - next_.start;
      const int room = kPiecePositions - static_cast<int>(embeddings_.size());
      if (left > room) {
        if (!is_worth_cutting(room, window)) return;
        take_positions(room);
        next_.start += room - window;
        return;
      }
      take_positions(left);
      next_ = {next_.walk + blocks_, 0};
    }
  }

  void take_positions(int count) {
    const auto begin = static_cast<int>(embeddings_.size());
    for (int i = 0; i < count; ++i) {
      const NodeId node = args_.walks.row(next_.walk)[next_.start + i];
      embeddings_.emplace_back(args_.embeddings, node, walk_rate(args_, next_.walk));
      contexts_.emplace_back(args_.contexts, node, walk_rate(args_, next_.walk));
      partners_.push_back(
          partners_of(begin + i, begin, begin + count, next_.start > 0, args_.options.window));
    }
  }

  /// The term is weight * softplus(-sign * u . v).
  void add_term(HeldRow& u, HeldRow& v, float sign, float weight) const {
    const float margin =
        sign * std::transform_reduce(u.values.begin(), u.values.end(), v.values.begin(), 0.0F);
    if (args_.totals != nullptr) args_.totals[0] += weight * softplus(-margin);
    const float pull = in_bf16(weight * sign * sigmoid(-margin));
    for (std::size_t c = 0; c < u.step.size(); ++c) u.step[c] += pull * v.values[c];
    for (std::size_t c = 0; c < v.step.size(); ++c) v.step[c] += pull * u.values[c];
  }

  const SkipGramArgs& args_;
  int blocks_;
  Place first_ = {};
  Place next_;
  std::vector<HeldRow> embeddings_;
  std::vector<HeldRow> contexts_;
  std::vector<HeldRow> negatives_;
  std::vector<Partners> partners_;
  std::vector<float> pairs_;  ///< The total weight of each position's.
};

}  // namespace

void WaveBackend::skipgram(const SkipGramArgs& args) {
  const int count = pieces_side_by_side(args, most_blocks_);
  const PieceCap cap(args, count);
  const Census census(args, count);
  const int negatives = piece_negatives(args.options);
  std::vector<Block> blocks;
  blocks.reserve(count);
  for (int number = 0; number < count; ++number) blocks.emplace_back(args, number, count);
  while (true) {
    bool any = false;
    for (Block& block : blocks) any |= block.begin_piece();
    if (!any) return;
    for (int drawn = 0; drawn < std::max(negatives, 1); drawn += kPassNegatives) {
      const int last = std::min(drawn + kPassNegatives, negatives);
      for (Block& block : blocks) block.measure_negatives(drawn, last);
      for (Block& block : blocks) block.take_steps(cap, census);
    }
  }
}

}  // namespace hopvec::kernels
