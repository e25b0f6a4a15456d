#include "host/training/pair_source.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "hopvec/ops/walk.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/runtime/require.hpp"
#include "host/training/noise.hpp"
#include "host/training/shuffle.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

struct DevicePairs {
  Buffer<NodeId> sources;
  Buffer<NodeId> targets;
  Buffer<float> values;

  DevicePairs() = default;
  DevicePairs(Context& context, std::int64_t size)
      : sources(context, size), targets(context, size), values(context, size) {}

  [[nodiscard]] std::int64_t size() const { return sources.size(); }
  [[nodiscard]] Pairs view(std::int64_t first = 0) const {
    const std::int64_t count = size() - first;
    return {sources.view().subspan(first, count), targets.view().subspan(first, count),
            values.view().subspan(first, count)};
  }

  /// Takes as many as it holds.
  void fill(Context& context, const Pairs& from) {
    copy(context, from.sources.subspan(0, size()), sources.view());
    copy(context, from.targets.subspan(0, size()), targets.view());
    copy(context, from.values.subspan(0, size()), values.view());
  }

  /// Pads `from` first.
  void upload(Context& context, PairList& from) {
    from.sources.resize(size(), kNoNode);
    from.targets.resize(size(), kNoNode);
    from.values.resize(size(), 1);
    fill(context, {{from.sources.data(), size()},
                   {from.targets.data(), size()},
                   {from.values.data(), size()}});
  }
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

class WalkPairs final : public PairSource {
 public:
  WalkPairs(const TrainingSetup& setup, const WalkSimilarity& similarity,
            const WalksAndNoise& source)
      : PairSource(source.noise),
        context_(setup.context),
        plan_(source.plan),
        seed_(setup.options.seed),
        window_(std::min(similarity.window, similarity.walk_length - 1)),
        pairs_per_walk_(window_ * (2 * std::int64_t{similarity.walk_length} - window_ - 1)) {
    const std::int64_t walks = std::int64_t{plan_.nodes()} * similarity.walks_per_node;
    batches_ = ceil_div(walks, 1 + (setup.method.batch_pairs - 1) / pairs_per_walk_);
    walks_ = Matrix<NodeId>(context_, ceil_div(walks, batches_), similarity.walk_length);
    sources_ = Buffer<NodeId>(context_, walks_.rows() * walks_.cols() * 2 * window_);
    targets_ = Buffer<NodeId>(context_, sources_.size());
  }

  [[nodiscard]] std::int64_t batches_per_epoch() const override { return batches_; }

  PairBatch batch(std::int64_t number) override {
    random_walks(context_, plan_, walks_.view(), {seed_, number * walks_.rows()});
    window_pairs(context_, walks_.view(), window_, sources_.view(), targets_.view());
    return {{sources_.view(), targets_.view()}, walks_.rows() * pairs_per_walk_};
  }

 private:
  Context context_;
  WalkPlan plan_;
  std::uint64_t seed_;
  int window_;
  std::int64_t pairs_per_walk_;
  std::int64_t batches_ = 0;
  Matrix<NodeId> walks_;
  Buffer<NodeId> sources_;
  Buffer<NodeId> targets_;
};

PairList shuffled_edges(CsrView rows, std::uint64_t seed) {
  PairList edges = entries_of(rows);
  return {shuffled(std::move(edges.sources), seed), shuffled(std::move(edges.targets), seed),
          shuffled(std::move(edges.values), seed)};
}

class EdgePairs final : public PairSource {
 public:
  explicit EdgePairs(const TrainingSetup& setup)
      : PairSource(noise_distribution(setup.context, setup.data.graph)),
        context_(setup.context),
        count_(setup.data.graph.outgoing().entries) {
    require(count_ > 0, "the graph has no edges to train on");
    PairList edges = shuffled_edges(setup.data.graph.outgoing(), setup.options.seed);
    check_values(edges.values, setup.method.loss, "an edge's weight");
    const std::int64_t batches = 1 + (count_ - 1) / setup.method.batch_pairs;
    batch_ = DevicePairs(context_, ceil_div(count_, batches));
    all_ = DevicePairs(context_, kernels::round_up(count_, batch_.size()));
    all_.upload(context_, edges);
  }

  [[nodiscard]] std::int64_t batches_per_epoch() const override {
    return all_.size() / batch_.size();
  }

  PairBatch batch(std::int64_t number) override {
    const std::int64_t first = number % batches_per_epoch() * batch_.size();
    batch_.fill(context_, all_.view(first));
    return {batch_.view(), std::min(batch_.size(), count_ - first)};
  }

 private:
  Context context_;
  std::int64_t count_;
  DevicePairs all_;
  DevicePairs batch_;
};

class CustomPairs final : public PairSource {
 public:
  CustomPairs(const TrainingSetup& setup, CustomSimilarity similarity)
      : PairSource(noise_distribution(setup.context, setup.data.graph)),
        context_(setup.context),
        similarity_(std::move(similarity)),
        nodes_(setup.data.graph.nodes()),
        loss_(setup.method.loss) {
    require(similarity_.fill != nullptr, "the custom similarity has no fill function");
    require(similarity_.batches_per_epoch >= 1, "batches_per_epoch must be at least 1, not {}",
            similarity_.batches_per_epoch);
  }

  [[nodiscard]] std::int64_t batches_per_epoch() const override {
    return similarity_.batches_per_epoch;
  }

  PairBatch batch(std::int64_t number) override {
    PairList list;
    similarity_.fill(static_cast<int>(number / batches_per_epoch()), number % batches_per_epoch(),
                     list);
    check(list);
    const std::int64_t count = std::ssize(list.sources);
    if (count > batch_.size()) batch_ = DevicePairs(context_, std::bit_ceil(list.sources.size()));
    batch_.upload(context_, list);
    return {batch_.view(), count};
  }

 private:
  void check(const PairList& list) const {
    require(list.targets.size() == list.sources.size() &&
                (list.values.empty() || list.values.size() == list.sources.size()),
            "the custom similarity gave {} sources, {} targets and {} values", list.sources.size(),
            list.targets.size(), list.values.size());
    for (const auto* side : {&list.sources, &list.targets}) {
      for (const NodeId node : *side) {
        require(kernels::in_range(node, nodes_),
                "the custom similarity gave node {}, but the graph has {} nodes", node, nodes_);
      }
    }
    check_values(list.values, loss_, "a value of the custom similarity");
  }

  Context context_;
  CustomSimilarity similarity_;
  NodeId nodes_;
  Loss loss_;
  DevicePairs batch_;
};

}  // namespace

PairList entries_of(CsrView rows) {
  PairList pairs{.targets = {rows.indices, rows.indices + rows.entries}};
  for (NodeId row = 0; row < rows.rows; ++row) pairs.sources.resize(rows.offsets[row + 1], row);
  for (std::int64_t e = 0; e < rows.entries; ++e) pairs.values.push_back(weight_at(rows, e));
  return pairs;
}

std::unique_ptr<PairSource> make_pair_source(const TrainingSetup& setup) {
  const Similarity& similarity = setup.method.similarity;
  if (const auto* walks = std::get_if<WalkSimilarity>(&similarity)) {
    return std::make_unique<WalkPairs>(
        setup, *walks, plan_walks_and_noise(setup.context, setup.data.graph, walks->bias));
  }
  if (const auto* custom = std::get_if<CustomSimilarity>(&similarity)) {
    return std::make_unique<CustomPairs>(setup, *custom);
  }
  return std::make_unique<EdgePairs>(setup);
}

}  // namespace hopvec
