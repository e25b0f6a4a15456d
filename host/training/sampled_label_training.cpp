// An epoch deals the training nodes into batches anew and takes a step on each one's sampled
// neighbourhoods. Every score is exact, from a pass over the whole graph. Several processes
// each take a share of every batch.
#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/distributed/job.hpp"
#include "host/model/sampled_network.hpp"
#include "host/ops/dense.hpp"
#include "host/training/best_epoch.hpp"
#include "host/training/class_scores.hpp"
#include "host/training/label_loss.hpp"
#include "host/training/learner.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

Csr unlabelled(std::int64_t rows, std::int64_t classes) {
  return {rows, classes, std::vector<std::int64_t>(rows + 1)};
}

class SampledLabelTraining final : public Training {
 public:
  SampledLabelTraining(const TrainingSetup& setup, const Architecture& architecture)
      : context_(setup.context),
        batches_(ceil_div(std::ssize(setup.data.split.train), setup.method.sampling.batch_size)),
        batch_size_(ceil_div(std::ssize(setup.data.split.train), batches_)),
        own_size_(ceil_div(batch_size_, job().ranks())),
        learner_(setup, architecture),
        network_(make_sampled_network({context_, learner_.architecture(), learner_.parameters(),
                                       setup.data.graph, setup.data.features},
                                      {setup.method.sampling.fanout, own_size_, setup.streamed})),
        home_(network_->home()),
        loss_(home_, setup.data.labels, architecture.multi_label),
        batch_loss_(context_, unlabelled(own_size_, architecture.classes),
                    architecture.multi_label),
        batch_labels_(network_->inlet(batch_loss_.words())),
        training_(home_, setup.data.split.train),
        validation_(home_, setup.data.split.validation),
        test_(home_, setup.data.split.test),
        order_(home_, training_.size()),
        padding_(home_, std::vector(own_size_, kNoNode)),
        scores_(home_, kTotalCount),
        totals_(context_, kTotalCount),
        losses_(context_, batches_),
        training_labels_(labels_of(setup.data.labels, setup.data.split.train)),
        validation_labels_(labels_of(setup.data.labels, setup.data.split.validation)),
        test_labels_(labels_of(setup.data.labels, setup.data.split.test)),
        best_(setup, learner_, [this] { return known_logits(); }),
        train_(learner_.recorded(network_->sampled(), [this] { train(); })) {
    zero(context_, losses_.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return batches_; }
  [[nodiscard]] bool streamed() const override { return network_->streamed(); }

  void step(std::int64_t number) override {
    const std::int64_t batch = number % batches_;
    job().count({.pairs_trained = own_share(batch).count});
    network_->step(
        number, learner_.pass().seed, [this](std::int64_t next) { fill(next); }, train_);
    copy(context_, totals_.view().subspan(kTotalLoss, 1), losses_.view().subspan(batch, 1));
  }

  double end_epoch(int epoch) override {
    if (validation_.size() > 0) logits_ = network_->exact_outputs();
    best_.offer(epoch, score(validation_));
    double loss = 0;
    for (const double of_batch : to_host(context_, losses_.view())) loss += of_batch;
    return job().total(loss) / static_cast<double>(training_.size());
  }

  void complete(TrainingReport& report) override {
    best_.complete(report);
    logits_ = best_.with([&] { return network_->exact_outputs(); });
    report.train_accuracy = accuracy(training_);
    report.validation_accuracy = accuracy(validation_);
    report.test_accuracy = accuracy(test_);
    if (test_.size() == 0) return;
    LabelledLogits tested;
    tested.append(home_, logits_, test_.view(), test_labels_);
    add_test_scores(class_scores(tested, learner_.architecture().multi_label), test_.size(),
                    report);
  }

  TrainingState state() override {
    TrainingState state = learner_.state();
    state.merge(best_.state());
    state.emplace("batch_losses", losses_.view());
    return state;
  }

  HostMatrix<> embeddings() override {
    return best_.with([&] { return network_->embed(); });
  }
  Model::Data model() override {
    return best_.with([&] { return learner_.model(); });
  }

 private:
  /// This process's run of the epoch's shuffled nodes.
  [[nodiscard]] Share own_share(std::int64_t batch) const {
    const std::int64_t first = batch * batch_size_;
    const Share own = job().share_of(std::min(batch_size_, training_.size() - first));
    return {first + own.first, own.count};
  }

  void deal(std::int64_t epoch) {
    shuffle(home_, training_.view(),
            kernels::philox_key(learner_.pass().seed, kernels::Purpose::Shuffle,
                                static_cast<std::uint32_t>(epoch)),
            order_.view());
    dealt_epoch_ = epoch;
  }

  void fill(std::int64_t number) {
    if (dealt_epoch_ != number / batches_) deal(number / batches_);
    const Span<NodeId> nodes = network_->batch();
    const Share own = own_share(number % batches_);
    if (own.count < own_size_) copy(home_, padding_.view(), nodes);
    copy(home_, own.of(order_.view()), nodes.subspan(0, own.count));
    gather_rows(home_, loss_.words(), nodes, batch_labels_);
  }

  void train() {
    const MatrixView<const float> logits = network_->forward(learner_.pass());
    batch_loss_(context_, logits, network_->present(), network_->sampled().output_gradient(),
                totals_.view());
    learner_.descend(network_->sampled(),
                     static_cast<float>(own_size_) / static_cast<float>(batch_size_));
  }

  /// The totals of the latest exact pass, or none without nodes.
  std::vector<double> score(const Buffer<NodeId>& nodes) {
    if (nodes.size() == 0) return {};
    loss_(home_, logits_, nodes.view(), {}, scores_.view());
    return to_host(home_, scores_.view());
  }

  LabelledLogits known_logits() {
    logits_ = network_->exact_outputs();
    LabelledLogits known;
    known.append(home_, logits_, validation_.view(), validation_labels_);
    known.append(home_, logits_, training_.view(), training_labels_);
    return known;
  }

  std::optional<double> accuracy(const Buffer<NodeId>& nodes) {
    if (nodes.size() == 0) return std::nullopt;
    return accuracy_of(score(nodes));
  }

  Context context_;
  std::int64_t batches_;
  std::int64_t batch_size_;  ///< Evened out, so that the last batch is nearly full.
  std::int64_t own_size_;    ///< Room for this process's share of a batch.
  Learner learner_;
  std::unique_ptr<SampledNetwork> network_;
  Context home_;  ///< The network's. It holds all that grows with the graph.
  LabelLoss loss_;
  LabelLoss batch_loss_;
  MatrixView<float> batch_labels_;
  Buffer<NodeId> training_;
  Buffer<NodeId> validation_;
  Buffer<NodeId> test_;
  Buffer<NodeId> order_;  ///< The training nodes, shuffled for the epoch that was dealt last.
  Buffer<NodeId> padding_;
  std::int64_t dealt_epoch_ = -1;
  MatrixView<const float> logits_;
  Buffer<double> scores_;
  Buffer<double> totals_;
  Buffer<double> losses_;  ///< Of each batch of the epoch.
  Csr training_labels_;
  Csr validation_labels_;
  Csr test_labels_;
  BestEpoch best_;
  std::function<void()> train_;
};

}  // namespace

std::unique_ptr<Training> make_sampled_label_training(const TrainingSetup& setup,
                                                      const Architecture& architecture) {
  return std::make_unique<SampledLabelTraining>(setup, architecture);
}

}  // namespace hopvec
