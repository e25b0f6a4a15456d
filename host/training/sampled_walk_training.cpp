// A batch is some whole walks and a pool of negatives. Each of its nodes is encoded once, from a
// sampled neighbourhood, and serves in all its pairs, which name places in the batch.
#include <algorithm>
#include <functional>
#include <vector>

#include "hopvec/ops/pair_loss.hpp"
#include "hopvec/ops/sample.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/distributed/job.hpp"
#include "host/model/sampled_network.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/training/learner.hpp"
#include "host/training/noise.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

struct WalkBatch {
  std::int64_t length;
  int window;
  std::int64_t negatives;  ///< For each pair, and in the pool for each walk.
  std::int64_t per_epoch;
  std::int64_t walks;  ///< In each process, which also has a pool of its own.

  static WalkBatch of(const TrainingSetup& setup) {
    const auto& similarity = std::get<WalkSimilarity>(setup.method.similarity);
    const int length = similarity.walk_length;
    const std::int64_t all = std::int64_t{setup.data.graph.nodes()} * similarity.walks_per_node;
    const std::int64_t batches = ceil_div(all, ceil_div(setup.method.sampling.batch_size, length));
    return {length, std::min(similarity.window, length - 1), setup.method.negatives, batches,
            ceil_div(all, batches * job().ranks())};
  }

  [[nodiscard]] std::int64_t walk_nodes() const { return walks * length; }
  [[nodiscard]] std::int64_t pool() const { return walks * negatives; }
  [[nodiscard]] std::int64_t pair_slots() const { return walk_nodes() * 2 * window; }
  /// A walk that ends early counts as a whole one.
  [[nodiscard]] std::int64_t pairs() const { return walks * window * (2 * length - window - 1); }

  /// The pool is drawn anew for each step, so pairs may always take their turns in it alike.
  [[nodiscard]] std::vector<NodeId> negative_places() const {
    std::vector<NodeId> places(pair_slots() * negatives);
    for (std::int64_t i = 0; i < std::ssize(places); ++i) {
      places[i] = static_cast<NodeId>(walk_nodes() + i % pool());
    }
    return places;
  }
};

class SampledWalkTraining final : public Training {
 public:
  explicit SampledWalkTraining(const TrainingSetup& setup)
      : context_(setup.context),
        objective_{setup.method.decoder, setup.method.loss},
        batch_(WalkBatch::of(setup)),
        learner_(setup, architecture_for(setup)),
        network_(make_sampled_network(
            {context_, learner_.architecture(), learner_.parameters(), setup.data.graph,
             setup.data.features},
            {setup.method.sampling.fanout, batch_.walk_nodes() + batch_.pool(), setup.streamed})),
        walks_(plan_walks_and_noise(network_->home(), setup.data.graph,
                                    std::get<WalkSimilarity>(setup.method.similarity).bias)),
        sources_(context_, batch_.pair_slots()),
        targets_(context_, batch_.pair_slots()),
        negatives_(context_, batch_.negative_places()),
        loss_(context_, 1),
        train_(learner_.recorded(network_->sampled(), [this] { train(); })) {
    zero(context_, loss_.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return batch_.per_epoch; }
  [[nodiscard]] bool streamed() const override { return network_->streamed(); }

  void step(std::int64_t number) override {
    job().count({.pairs_trained = batch_.pairs()});
    network_->step(
        number, learner_.pass().seed, [this](std::int64_t next) { fill(next); }, train_);
  }

  double end_epoch(int /*epoch*/) override {
    const double total = job().total(to_host(context_, loss_.view()).front());
    zero(context_, loss_.view());
    return total / static_cast<double>(batch_.per_epoch * batch_.pairs() * job().ranks());
  }

  TrainingState state() override {
    TrainingState state = learner_.state();
    state.emplace("epoch_loss", loss_.view());
    return state;
  }

  HostMatrix<> embeddings() override { return network_->embed(); }
  Model::Data model() override { return learner_.model(); }

 private:
  void fill(std::int64_t number) {
    const std::uint64_t seed = learner_.pass().seed;
    const Span<NodeId> nodes = network_->batch();
    random_walks(network_->home(), walks_.plan, as_matrix(nodes, batch_.walks, batch_.length),
                 {seed, (number * job().ranks() + job().rank()) * batch_.walks});
    draw_nodes(
        network_->home(), walks_.noise, nodes.subspan(batch_.walk_nodes(), batch_.pool()),
        {seed, static_cast<std::uint32_t>(job().rank()), {static_cast<std::uint64_t>(number)}});
  }

  void train() {
    const MatrixView<const float> outputs = network_->forward(learner_.pass());
    window_pairs(context_, as_matrix(network_->present(), batch_.walks, batch_.length),
                 batch_.window, sources_.view(), targets_.view());
    const Pairs pairs{
        .sources = sources_.view(),
        .targets = targets_.view(),
        .negatives = as_matrix(negatives_.view(), batch_.pair_slots(), batch_.negatives)};
    const MatrixView<float> gradient = network_->sampled().output_gradient();
    zero(context_, gradient);
    pair_loss(context_, pairs, {outputs, outputs}, {gradient, gradient}, loss_.view(), objective_);
    learner_.descend(network_->sampled());
  }

  Context context_;
  PairLossOptions objective_;
  WalkBatch batch_;
  Learner learner_;
  std::unique_ptr<SampledNetwork> network_;
  WalksAndNoise walks_;
  Buffer<NodeId> sources_;
  Buffer<NodeId> targets_;
  Buffer<NodeId> negatives_;
  Buffer<double> loss_;
  std::function<void()> train_;
};

}  // namespace

std::unique_ptr<Training> make_sampled_walk_training(const TrainingSetup& setup) {
  return std::make_unique<SampledWalkTraining>(setup);
}

}  // namespace hopvec
