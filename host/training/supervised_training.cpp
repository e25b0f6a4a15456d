// An epoch is a step for each batch, then a pass over the validation part. Nodes make one batch,
// on the whole graph; subgraphs are dealt into batches once. The parameters of the best epoch are
// the result, and the test part is scored only with those.
#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <span>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/model/readout.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"
#include "host/training/best_epoch.hpp"
#include "host/training/class_scores.hpp"
#include "host/training/label_loss.hpp"
#include "host/training/learner.hpp"
#include "host/training/rare_classes.hpp"
#include "host/training/shuffle.hpp"

namespace hopvec {
namespace {

/// Some rows of a network's logits, and their labels.
struct Batch {
  std::shared_ptr<Network> network;
  std::shared_ptr<LabelLoss> loss;
  Buffer<NodeId> rows;
  Csr labels;  ///< Of those rows, on the host.
};

using Part = std::vector<Batch>;

class SupervisedTraining final : public Training {
 public:
  SupervisedTraining(const TrainingSetup& setup, const Architecture& architecture)
      : context_(setup.context),
        job_(setup.job),
        learner_(setup, architecture),
        train_rows_(std::ssize(setup.data.split.train)),
        best_(setup, learner_, [this] { return logits_of(train_, logits_of(validation_)); }) {
    if (const auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&setup.method.similarity)) {
      batch_subgraphs(setup, subgraphs->batch_size);
    } else {
      batch_nodes(setup.data);
    }
    totals_ = Matrix<double>(context_, std::ssize(train_) + 1, kTotalCount);
    zero(context_, totals_.view());
    for (std::size_t number = 0; number < train_.size(); ++number) {
      steps_.push_back(
          learner_.recorded(*train_[number].network, [this, number] { train(number); }));
    }
    if (validation_.empty()) return;
    validate_ = learner_.recorded(*validation_[0].network, [this] { score(validation_[0]); });
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return std::ssize(train_); }
  [[nodiscard]] std::int64_t distinct_steps() const override { return steps_per_epoch(); }
  void step(std::int64_t number) override { steps_[number % steps_per_epoch()](); }

  double end_epoch(int epoch) override {
    if (validate_) validate_();
    const HostMatrix<double> totals = to_host(context_, totals_.view());
    best_.offer(epoch, std::span(totals.values).last(validate_ ? kTotalCount : 0));
    double loss = 0;
    for (std::size_t batch = 0; batch < train_.size(); ++batch) loss += totals(batch, kTotalLoss);
    return job_.total(loss) / static_cast<double>(train_rows_);
  }

  void complete(TrainingReport& report) override {
    best_.complete(report);
    report.train_accuracy = best_.with([&] { return accuracy(train_); });
    report.validation_accuracy = best_.with([&] { return accuracy(validation_); });
    report.test_accuracy = best_.with([&] { return accuracy(test_); });
    if (test_.empty()) return;
    const LabelledLogits tested = best_.with([&] { return logits_of(test_); });
    add_test_scores(class_scores(tested, learner_.architecture().multi_label), tested.logits.rows,
                    report);
  }

  TrainingState state() override {
    TrainingState state = learner_.state();
    state.merge(best_.state());
    state.emplace("epoch_totals", totals_.view());
    return state;
  }

  HostMatrix<> embeddings() override {
    if (!whole_) return best_.with([&] { return train_[0].network->embed(); });
    return Access::wrap<Model>(model()).embed(context_, whole_->graph, whole_->features);
  }
  Model::Data model() override {
    return best_.with([&] { return learner_.model(); });
  }

 private:
  Batch batch_on(const Dataset& data, std::span<const NodeId> rows) {
    return {learner_.network_on(data),
            std::make_shared<LabelLoss>(context_, data.labels, learner_.architecture().multi_label),
            Buffer<NodeId>(context_, rows), labels_of(data.labels, rows)};
  }

  void batch_nodes(const Dataset& data) {
    const Batch& train = train_.emplace_back(batch_on(data, data.split.train));
    const auto add = [&](Part& part, std::span<const NodeId> rows) {
      if (rows.empty()) return;
      part.push_back({train.network, train.loss, {context_, rows}, labels_of(data.labels, rows)});
    };
    add(validation_, data.split.validation);
    add(test_, data.split.test);
  }

  void batch_subgraphs(const TrainingSetup& setup, int batch_size) {
    const Dataset& data = setup.data;
    require(batch_size >= 1, "the batch size must be at least 1, not {}", batch_size);
    whole_ = Dataset{data.graph, data.features};
    const auto add = [&](Part& part, std::span<const NodeId> chosen) {
      if (chosen.empty()) return;
      std::vector<NodeId> rows(chosen.size());
      std::iota(rows.begin(), rows.end(), 0);
      part.push_back(
          batch_on(batch_of(data.graph, data.features, data.subgraphs, data.labels, chosen), rows));
    };
    const std::vector<NodeId> order = shuffled(data.split.train, setup.options.seed);
    const std::int64_t batches = kernels::ceil_div(train_rows_, batch_size);
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      add(train_, {order.begin() + batch * train_rows_ / batches,
                   order.begin() + (batch + 1) * train_rows_ / batches});
    }
    add(validation_, data.split.validation);
    add(test_, data.split.test);
  }

  Span<double> totals_of(std::int64_t row) {
    return {totals_.view().row(row), kTotalCount, context_.device()};
  }

  void train(std::size_t number) {
    const auto& [network, loss, rows, labels] = train_[number];
    const Share own = job_.share_of(rows.size());
    job_.count({.pairs_trained = own.count});
    (*loss)(context_, network->forward(learner_.pass()), own.of(rows.view()),
            network->output_gradient(), totals_of(number));
    learner_.descend(*network, static_cast<float>(own.count) / static_cast<float>(rows.size()));
  }

  Span<const double> score(const Batch& batch) {
    const Span<double> totals = totals_of(std::ssize(train_));
    (*batch.loss)(context_, batch.network->forward({}), batch.rows.view(), {}, totals);
    return totals;
  }

  LabelledLogits logits_of(const Part& part, LabelledLogits earlier = {}) {
    for (const Batch& batch : part) {
      earlier.append(context_, batch.network->forward({}), batch.rows.view(), batch.labels);
    }
    return earlier;
  }

  std::optional<double> accuracy(const Part& part) {
    if (part.empty()) return std::nullopt;
    std::vector<double> sums(kTotalCount);
    for (const Batch& batch : part) {
      std::ranges::transform(sums, to_host(context_, score(batch)), sums.begin(), std::plus());
    }
    return accuracy_of(sums);
  }

  Context context_;
  Job& job_;
  Learner learner_;
  std::int64_t train_rows_;
  Part train_;
  Part validation_;  ///< One batch at most, like the next.
  Part test_;
  std::optional<Dataset> whole_;  ///< Kept if no batch holds the whole graph.
  Matrix<double> totals_;         ///< Of each training batch, then of the batch scored last.
  BestEpoch best_;
  std::vector<std::function<void()>> steps_;
  std::function<void()> validate_;
};

}  // namespace

std::unique_ptr<Training> make_supervised_training(const TrainingSetup& setup) {
  const Dataset& data = setup.data;
  Architecture architecture = architecture_for(setup);
  architecture.classes = data.labels.cols;
  architecture.multi_label = setup.method.loss == Loss::Logistic;
  if (const auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&setup.method.similarity)) {
    require(reads_features(architecture.encoder),
            "subgraphs are classified only by an encoder that reads features");
    check_subgraphs(data.subgraphs, data.graph.nodes());
    architecture.readout = subgraphs->readout;
  }
  check_labels(data, architecture.readout.has_value(), architecture.multi_label);
  if (!rare_classes(setup).empty()) fit_to_rare_classes(data, architecture);
  if (!setup.method.sampling.fanout.empty())
    return make_sampled_label_training(setup, architecture);
  return std::make_unique<SupervisedTraining>(setup, architecture);
}

}  // namespace hopvec
