// Walks, edges and a caller's pairs. Each lists its nodes, and then the negatives that are drawn.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/model/parameters.hpp"
#include "host/ops/dense.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/runtime/require.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/batches/seeds.hpp"
#include "host/training/method_rules.hpp"
#include "kernels/common/scalar.hpp"
#include "kernels/common/shuffle.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

/// On the whole graph, every process lists all of a batch and trains on a share of its pairs. When
/// it is sampled, each lists a part of its own.
class PairSeeds : public Seeds {
 public:
  std::int64_t draw(std::int64_t number) final {
    const std::int64_t count = list(number);
    draw_nodes(home, noise_, nodes.view().subspan(listed_, nodes.size() - listed_),
               {seed, static_cast<std::uint32_t>(part), {static_cast<std::uint64_t>(number)}});
    return count;
  }

  Batch batch(std::size_t /*graph*/, Span<const NodeId> rows,
              MatrixView<const float> on_device) final {
    Pairs all = pair_up(rows.subspan(0, listed_), on_device);
    const Span<const NodeId> drawn = rows.subspan(listed_, rows.size - listed_);
    all.negatives = as_matrix<const NodeId>(turns_.size() > 0 ? turns_.view() : drawn,
                                            all.sources.size, negatives_);
    const Share own = sampled ? Share{0, all.sources.size} : job_.share_of(all.sources.size);
    return {{own.of(all.sources), own.of(all.targets), own.of(all.values),
             all.negatives.row_block(own.first, own.count)}};
  }

 protected:
  PairSeeds(const TrainingSetup& setup, Context at_home, NodeDistribution noise)
      : context(setup.context),
        home(std::move(at_home)),
        seed(setup.options.seed),
        sampled(is_sampled(setup.method)),
        parts(sampled ? setup.job.ranks() : 1),
        part(sampled ? setup.job.rank() : 0),
        job_(setup.job),
        negatives_(setup.method.negatives),
        noise_(std::move(noise)) {}

  /// Negatives are drawn for `draws` of the pairs, and all take their turns in those.
  void make_room(std::int64_t listed, std::int64_t pairs, std::int64_t draws) {
    listed_ = listed;
    nodes = Buffer<NodeId>(home, listed + draws * negatives_);
    if (draws == pairs) return;
    std::vector<NodeId> turns(pairs * negatives_);
    for (std::int64_t i = 0; i < std::ssize(turns); ++i) {
      turns[i] = static_cast<NodeId>(listed + i % (draws * negatives_));
    }
    turns_ = Buffer<NodeId>(context, turns);
  }

  /// For a list of sources and then targets, with a value for each pair.
  void make_room(std::int64_t pairs) {
    make_room(2 * pairs, pairs, pairs);
    values = Matrix<>(home, pairs, 1);
  }
  /// 0 for the sources of such a list, and 1 for its targets.
  Span<NodeId> side(int which) {
    return nodes.view().subspan(which * values.rows(), values.rows());
  }

  /// As draw(), less the negatives.
  virtual std::int64_t list(std::int64_t number) = 0;
  virtual Pairs pair_up(Span<const NodeId> rows, MatrixView<const float> on_device) {
    const std::int64_t pairs = on_device.rows;
    return {
        rows.subspan(0, pairs), rows.subspan(pairs, pairs), {on_device.data, pairs, rows.device}};
  }

  Context context;
  Context home;
  std::uint64_t seed;
  bool sampled;
  int parts;
  int part;

 private:
  const Job& job_;
  int negatives_;
  NodeDistribution noise_;
  std::int64_t listed_ = 0;
  Buffer<NodeId> turns_;
};

/// A walk that ends early counts as a whole one. A sampled batch encodes each node that it lists,
/// so there only one pair of each walk has negatives drawn.
class Walks final : public PairSeeds {
 public:
  Walks(const TrainingSetup& setup, Context& at_home, const WalkSimilarity& similarity,
        const WalksAndNoise& source)
      : PairSeeds(setup, at_home, source.noise),
        plan_(source.plan),
        length_(similarity.walk_length),
        window_(std::min(similarity.window, similarity.walk_length - 1)),
        pairs_per_walk_(window_ * (2 * length_ - window_ - 1)) {
    const std::int64_t all = std::int64_t{plan_.nodes()} * similarity.walks_per_node;
    per_epoch = ceil_div(all, sampled ? ceil_div(setup.method.sampling.batch_size, length_)
                                      : 1 + (setup.method.batch_pairs - 1) / pairs_per_walk_);
    walks_ = ceil_div(all, per_epoch * parts);
    sources_ = Buffer<NodeId>(context, walks_ * length_ * 2 * window_);
    targets_ = Buffer<NodeId>(context, sources_.size());
    make_room(walks_ * length_, sources_.size(), sampled ? walks_ : sources_.size());
  }

 private:
  std::int64_t list(std::int64_t number) override {
    random_walks(home, plan_, as_matrix(nodes.view(), walks_, length_),
                 {seed, (number * parts + part) * walks_});
    return parts * walks_ * pairs_per_walk_;
  }

  Pairs pair_up(Span<const NodeId> rows, MatrixView<const float> /*on_device*/) override {
    window_pairs(context, as_matrix(rows, walks_, length_), window_, sources_.view(),
                 targets_.view());
    return {sources_.view(), targets_.view()};
  }

  WalkPlan plan_;
  std::int64_t length_;
  int window_;
  std::int64_t pairs_per_walk_;
  std::int64_t walks_ = 0;
  Buffer<NodeId> sources_;
  Buffer<NodeId> targets_;
};

void check_values(const std::vector<float>& values, Loss loss, const char* what) {
  for (const float value : values) {
    require(std::isfinite(value), "{} is {}", what, value);
    require(loss != Loss::Logistic || (value >= 0 && value <= 1),
            "{} is {}, but the logistic loss needs values from 0 to 1", what, value);
    require(loss != Loss::NegativeSampling || value >= 0,
            "{} is {}, but negative sampling needs values that are not negative", what, value);
  }
}

void pad(PairList& pairs, std::int64_t size) {
  pairs.sources.resize(size, kNoNode);
  pairs.targets.resize(size, kNoNode);
  pairs.values.resize(size, 1);
}

/// The edges are shuffled once and cut into short runs, which each epoch deals anew. Dealing them
/// one by one would add 8% to a table's time.
class Edges final : public PairSeeds {
 public:
  Edges(const TrainingSetup& setup, Context& at_home)
      : PairSeeds(setup, at_home, noise_distribution(at_home, setup.data.graph)) {
    constexpr std::int64_t kLongestRun = 16;
    constexpr std::int64_t kFewestRunsInBatch = 256;
    const std::int64_t count = setup.data.graph.outgoing().entries;
    require(count > 0, "the graph has no edges to train on");
    const std::int64_t most = sampled ? setup.method.sampling.batch_size : setup.method.batch_pairs;
    const bool anew = count > most && setup.decisions->decide("reshuffles_edges", 1, 0) != 0;
    if (anew) run_ = std::clamp<std::int64_t>(most / kFewestRunsInBatch, 1, kLongestRun);
    const std::int64_t runs = ceil_div(count, run_);
    require(runs <= std::numeric_limits<NodeId>::max(), "{} edges are too many to deal", count);
    shortfall_ = runs * run_ - count;

    PairList edges = entries_of(setup.data.graph.outgoing());
    check_values(edges.values, setup.method.loss, "an edge's weight");
    const std::uint64_t key = kernels::philox_key(seed, kernels::Purpose::Shuffle);
    kernels::shuffle_in_place(std::span(edges.sources), key);
    kernels::shuffle_in_place(std::span(edges.targets), key);
    kernels::shuffle_in_place(std::span(edges.values), key);
    pad(edges, (runs + 1) * run_);  // With the run that pads a batch.
    ends_ = {Buffer<NodeId>(home, edges.sources), Buffer<NodeId>(home, edges.targets)};
    weights_ = Buffer<float>(home, edges.values);

    std::vector<NodeId> numbers(runs);
    std::iota(numbers.begin(), numbers.end(), 0);
    numbers_ = Buffer<NodeId>(home, numbers);
    deal_.emplace(setup, home, numbers_.view(), most / run_, anew, static_cast<NodeId>(runs));
    per_epoch = deal_->batches;
    chosen_ = Buffer<NodeId>(home, deal_->room);
    make_room(deal_->room * run_);
  }

 private:
  /// Wherever the last run is, what it lacks comes off the count of the epoch's first step.
  std::int64_t list(std::int64_t number) override {
    const std::int64_t runs = deal_->take(number, chosen_.view());
    gather(ends_[0].view(), side(0));
    gather(ends_[1].view(), side(1));
    gather(weights_.view(), as_span(values.view()));
    return runs * run_ - (number % per_epoch == 0 ? shortfall_ : 0);
  }

  /// Nodes are moved as the bits of floats.
  template <typename T>
  void gather(Span<T> all, Span<T> out) {
    const auto runs_of = [&](Span<T> items) {
      return MatrixView<float>{reinterpret_cast<float*>(items.data), items.size / run_, run_, run_,
                               items.device};
    };
    gather_rows(home, runs_of(all), chosen_.view(), runs_of(out));
  }

  std::int64_t run_ = 1;
  std::int64_t shortfall_ = 0;
  std::array<Buffer<NodeId>, 2> ends_;
  Buffer<float> weights_;
  Buffer<NodeId> numbers_;
  std::optional<Deal> deal_;
  Buffer<NodeId> chosen_;
};

class CustomPairs final : public PairSeeds {
 public:
  CustomPairs(const TrainingSetup& setup, Context& at_home, CustomSimilarity similarity)
      : PairSeeds(setup, at_home, noise_distribution(at_home, setup.data.graph)),
        similarity_(std::move(similarity)),
        graph_nodes_(setup.data.graph.nodes()),
        loss_(setup.method.loss) {
    per_epoch = similarity_.batches_per_epoch;
    make_room(sampled ? setup.method.sampling.batch_size : 0);
  }

 private:
  std::int64_t list(std::int64_t number) override {
    PairList pairs;
    similarity_.fill(static_cast<int>(number / per_epoch), number % per_epoch, pairs);
    check(pairs);
    const std::int64_t count = std::ssize(pairs.sources);
    if (count > values.rows()) make_room(std::bit_ceil(pairs.sources.size()));
    pad(pairs, values.rows());
    copy(home, {pairs.sources.data(), values.rows()}, side(0));
    copy(home, {pairs.targets.data(), values.rows()}, side(1));
    copy(home, {pairs.values.data(), values.rows(), 1, 1}, values.view());
    return count;
  }

  void check(const PairList& pairs) const {
    require(pairs.targets.size() == pairs.sources.size() &&
                (pairs.values.empty() || pairs.values.size() == pairs.sources.size()),
            "the custom similarity gave {} sources, {} targets and {} values", pairs.sources.size(),
            pairs.targets.size(), pairs.values.size());
    require(!sampled || std::ssize(pairs.sources) <= values.rows(),
            "the custom similarity gave {} pairs, but sampling.batch_size is {}",
            pairs.sources.size(), values.rows());
    for (const auto* ends : {&pairs.sources, &pairs.targets}) {
      for (const NodeId node : *ends) {
        require(kernels::in_range(node, graph_nodes_),
                "the custom similarity gave node {}, but the graph has {} nodes", node,
                graph_nodes_);
      }
    }
    check_values(pairs.values, loss_, "a value of the custom similarity");
  }

  CustomSimilarity similarity_;
  NodeId graph_nodes_;
  Loss loss_;
};

}  // namespace

PairList entries_of(CsrView rows) {
  PairList pairs{.targets = {rows.indices, rows.indices + rows.entries}};
  for (NodeId row = 0; row < rows.rows; ++row) pairs.sources.resize(rows.offsets[row + 1], row);
  for (std::int64_t e = 0; e < rows.entries; ++e) pairs.values.push_back(weight_at(rows, e));
  return pairs;
}

std::unique_ptr<Seeds> make_pair_seeds(const TrainingSetup& setup, Context& home) {
  const Similarity& similarity = setup.method.similarity;
  if (const auto* walks = std::get_if<WalkSimilarity>(&similarity)) {
    return std::make_unique<Walks>(setup, home, *walks,
                                   plan_walks_and_noise(home, setup.data.graph, walks->bias));
  }
  if (const auto* custom = std::get_if<CustomSimilarity>(&similarity)) {
    return std::make_unique<CustomPairs>(setup, home, *custom);
  }
  return std::make_unique<Edges>(setup, home);
}

}  // namespace hopvec
