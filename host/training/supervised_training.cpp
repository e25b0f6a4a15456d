// An epoch is one step on the whole graph, then a pass over the validation nodes. The parameters of
// the best epoch are the result; the test nodes are scored only with those.
#include <functional>
#include <optional>
#include <utility>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/runtime/context_access.hpp"
#include "host/training/label_loss.hpp"
#include "host/training/trained_network.hpp"

namespace hopvec {
namespace {

class SupervisedTraining final : public Training {
 public:
  SupervisedTraining(const TrainingSetup& setup, const Architecture& architecture)
      : context_(setup.context),
        network_(setup, architecture),
        loss_(context_, setup.data.labels, architecture.multi_label),
        train_(context_, setup.data.split.train),
        validation_(context_, setup.data.split.validation),
        test_(context_, setup.data.split.test),
        totals_(context_, 2 * kTotalCount),
        best_(context_, network_.parameters().values()),
        step_(backend_of(context_).replayable([this] { queue_step(); })) {}

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return 1; }
  void step(std::int64_t /*number*/) override { step_(); }

  double end_epoch(int epoch) override {
    const std::vector<double> totals = to_host(context_, totals_.view());
    const auto validated = std::span(totals).subspan(kTotalCount);
    if (validation_.size() == 0) {
      keep(epoch);
    } else if (const Score score{accuracy_of(validated), -validated[kTotalLoss]};
               !best_epoch_ || score > best_score_) {
      best_score_ = score;
      keep(epoch);
    }
    return totals[kTotalLoss] / static_cast<double>(train_.size());
  }

  void complete(TrainingReport& report) override {
    report.best_epoch = best_epoch_;
    const auto logits = with_best([&] { return network_.infer(); });
    report.train_accuracy = accuracy(logits, train_);
    report.validation_accuracy = accuracy(logits, validation_);
    report.test_accuracy = accuracy(logits, test_);
  }

  HostMatrix<> embeddings() override {
    return with_best([&] { return network_.embeddings(); });
  }
  Model::Data model() override {
    return with_best([&] { return network_.model(); });
  }

 private:
  /// Accuracy, with the lower loss settling a tie.
  using Score = std::pair<double, double>;

  void queue_step() {
    loss_(context_, network_.forward(), train_.view(), network_.output_gradient(),
          totals_.view().subspan(0, kTotalCount));
    network_.descend();
    if (validation_.size() == 0) return;
    loss_(context_, network_.infer(), validation_.view(), {},
          totals_.view().subspan(kTotalCount, kTotalCount));
  }

  void keep(int epoch) {
    best_epoch_ = epoch;
    copy(context_, network_.parameters().values(), best_.view());
  }

  /// Puts the latest parameters back afterwards, so that training can go on.
  template <typename Action>
  std::invoke_result_t<Action> with_best(const Action& action) {
    const MatrixView<float> values = network_.parameters().values();
    const Matrix<> latest(context_, values);
    copy(context_, best_.view(), values);
    auto result = action();
    copy(context_, latest.view(), values);
    return result;
  }

  std::optional<double> accuracy(MatrixView<const float> logits, const Buffer<NodeId>& nodes) {
    if (nodes.size() == 0) return std::nullopt;
    const Span<double> totals = totals_.view().subspan(0, kTotalCount);
    loss_(context_, logits, nodes.view(), {}, totals);
    return accuracy_of(to_host(context_, totals));
  }

  Context context_;
  TrainedNetwork network_;
  LabelLoss loss_;
  Buffer<NodeId> train_;
  Buffer<NodeId> validation_;
  Buffer<NodeId> test_;
  Buffer<double> totals_;  ///< Of the training nodes, then of the validation nodes.
  Matrix<> best_;
  Score best_score_;
  std::optional<int> best_epoch_;
  std::function<void()> step_;
};

}  // namespace

std::unique_ptr<Training> make_supervised_training(const TrainingSetup& setup) {
  const Dataset& data = setup.data;
  Architecture architecture = architecture_for(setup.method.encoder, data);
  architecture.classes = data.labels.cols;
  architecture.multi_label = setup.method.loss == Loss::Logistic;
  check_labels(data.labels, data.split, data.graph.nodes(), architecture.multi_label);
  return std::make_unique<SupervisedTraining>(setup, architecture);
}

}  // namespace hopvec
