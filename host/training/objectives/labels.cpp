// Cross-entropy on the labels of nodes or subgraphs, or squared error on their targets. Each epoch
// ends with an exact pass over the validation part. The result is the epoch that did best there,
// with the offsets of any rare classes in the last bias, and the test part is scored only with
// that.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "hopvec/ops/cross_entropy.hpp"
#include "host/model/readout.hpp"
#include "host/training/method_rules.hpp"
#include "host/training/moments.hpp"
#include "host/training/objectives/objective.hpp"
#include "host/training/objectives/rare_classes.hpp"

namespace hopvec {
namespace {

using Totals = std::array<double, kTotalCount>;

/// Accuracy, or micro-F1.
double accuracy_of(const Totals& totals) {
  const double claims = totals[kTotalPredicted] + totals[kTotalActual];
  return claims == 0 ? 0 : 2 * totals[kTotalHits] / claims;
}

std::string last_layer(const Architecture& architecture) {
  if (has_linear_classifier(architecture)) return kClassifier;
  return "layers." + std::to_string(aggregating_layers(architecture) - 1);
}

class LabelObjective final : public Objective {
 public:
  LabelObjective(const TrainingSetup& setup, const NetworkSetup& network, Batches& batches)
      : context_(setup.context),
        job_(setup.job),
        batches_(batches),
        multi_label_(network.architecture.multi_label),
        target_spread_(network.architecture.targets.spread),
        training_rows_(std::ssize(setup.data.split.train)),
        validation_rows_(std::ssize(setup.data.split.validation)),
        totals_(context_, batches.seeds->graphs + 1, kTotalCount),
        losses_(context_, is_sampled(setup.method) ? batches.seeds->per_epoch : 0),
        scores_(batches.home, kTotalCount),
        validate_([this] { validate(); }),
        parameters_(network.parameters.values()),
        last_bias_(network.parameters.layer(last_layer(network.architecture)).bias.value) {
    // Ranks wait for one another's rows.
    if (job_.ranks() == 1) validate_ = batches.recorded(batches.home, validate_);
    zero(context_, totals_.view());
    zero(context_, losses_.view());
    const Split& split = setup.data.split;
    for (int part = kTrain; const auto* rows : {&split.train, &split.validation, &split.test}) {
      if (regresses() && !rows->empty()) {
        target_variances_[part] = moments_of(setup.data.targets, *rows).variance;
      }
      ++part;
    }
    const auto [rare, priors] = rare_classes(setup);
    rare_ = rare;
    if (!rare_.empty()) add_to_rare_biases(priors);
    best_ = Matrix<>(context_, parameters_);
  }

  void differentiate(const Batch& batch, const Encoded& encoded, const Pass& /*pass*/) override {
    compare(context_, encoded.outputs.sources, batch.labels, batch.labelled,
            encoded.gradients.sources, totals_of(batch.graph));
  }

  void end_step(std::int64_t number, std::int64_t /*count*/) override {
    if (losses_.size() == 0) return;
    copy(context_, totals_of(0).subspan(kTotalLoss, 1),
         losses_.view().subspan(number % losses_.size(), 1));
  }

  double end_epoch(int epoch) override {
    if (validation_rows_ > 0) validate_();
    const HostMatrix<double> totals = to_host(context_, totals_.view());
    Totals validated;
    std::ranges::copy(std::span(totals.values).last(kTotalCount), validated.begin());
    offer(epoch, job_.of_first(validated));  // Devices of two kinds might round it differently.
    double loss = 0;
    for (const double of_batch : to_host(context_, losses_.view())) loss += of_batch;
    for (std::int64_t graph = 0; losses_.size() == 0 && graph + 1 < totals.rows; ++graph) {
      loss += totals(graph, kTotalLoss);
    }
    return job_.total(loss) / static_cast<double>(training_rows_);
  }

  void complete(TrainingReport& report) override {
    if (best_epoch_ > 0) report.best_epoch = static_cast<int>(best_epoch_);
    report.rare_classes = rare_;
    const std::array accuracies{&report.train_accuracy, &report.validation_accuracy,
                                &report.test_accuracy};
    const std::array fits{&report.train_fit, &report.validation_fit, &report.test_fit};
    std::array<Totals, kParts> sums{};
    std::array<double, kParts> rows{};
    LabelledLogits tested{multi_label_};
    const auto add = [&](const PlacedLabels& labels, Part part, MatrixView<const float> logits) {
      score(labels, part, logits);
      std::ranges::transform(sums[part], to_host(batches_.home, scores_.view()), sums[part].begin(),
                             std::plus());
      if (regresses()) {
        rows[part] += static_cast<double>(labels.rows[part].size());
        const double error = sums[part][kTotalLoss] / rows[part] * target_spread_ * target_spread_;
        *fits[part] = regression_score(error, target_variances_[part]);
        return;
      }
      *accuracies[part] = accuracy_of(sums[part]);
      if (part == kTest) tested.append(batches_.home, logits, labels, part);
    };
    with_result([&] { infer({kTrain, kValidation, kTest}, add); });
    if (tested.logits.rows == 0) return;
    add_test_scores(class_scores(tested), tested.logits.rows, report);
  }

  TrainingState state() override {
    return {losses_.size() > 0 ? TrainingState::value_type{"batch_losses", summed(losses_.view())}
                               : TrainingState::value_type{"epoch_totals", summed(totals_.view())},
            {"best.parameters", best_.view()},
            {"best.epoch", &best_epoch_},
            {"best.accuracy", &best_score_.first},
            {"best.negated_loss", &best_score_.second}};
  }

  void with_result(const std::function<void()>& action) override {
    const Matrix<> latest(context_, parameters_);
    copy(context_, best_.view(), parameters_);
    try {
      if (!rare_.empty()) add_to_rare_biases(offsets());
      action();
    } catch (...) {  // Training may go on after an interruption.
      copy(context_, latest.view(), parameters_);
      throw;
    }
    copy(context_, latest.view(), parameters_);
  }

 private:
  /// Accuracy, with the lower loss settling a tie. Accuracy does not see a rare class, so with one
  /// it is left at 0, as in a regression. Without validation rows, it is the epoch.
  using Score = std::pair<double, double>;

  [[nodiscard]] bool regresses() const { return target_spread_ > 0; }

  void compare(Context& context, MatrixView<const float> logits, MatrixView<const float> words,
               Span<const NodeId> rows, MatrixView<float> gradient, Span<double> totals) const {
    if (regresses()) return squared_error(context, logits, words, rows, gradient, totals);
    if (multi_label_) return sigmoid_cross_entropy(context, logits, words, rows, gradient, totals);
    const auto* classes = reinterpret_cast<const std::int32_t*>(words.data);
    softmax_cross_entropy(context, logits, {classes, words.rows, words.device}, rows, gradient,
                          totals);
  }

  Span<double> totals_of(std::int64_t row) {
    return {totals_.view().row(row), kTotalCount, context_.device()};
  }

  /// Visits each of these parts of each graph, with the graph's exact logits.
  template <typename Visit>
  void infer(std::initializer_list<Part> parts, const Visit& visit) {
    std::optional<std::size_t> inferred;
    MatrixView<const float> logits;
    for (const Part part : parts) {
      for (std::size_t graph = 0; graph < batches_.labels.size(); ++graph) {
        if (batches_.labels[graph].rows[part].size() == 0) continue;
        if (std::exchange(inferred, graph) != graph) logits = batches_.infer(graph);
        visit(batches_.labels[graph], part, logits);
      }
    }
  }

  void score(const PlacedLabels& labels, Part part, MatrixView<const float> logits) {
    compare(batches_.home, logits, labels.words.view(), labels.rows[part].view(), {},
            scores_.view());
  }

  /// One graph has all the validation rows. Their totals come back with the training's.
  void validate() {
    infer({kValidation}, std::bind_front(&LabelObjective::score, this));
    copy(context_, scores_.view(), totals_of(totals_.rows() - 1));
  }

  void offer(int epoch, const Totals& validated) {
    const Score offered = validation_rows_ == 0 ? Score{epoch, 0}
                                                : Score{rare_.empty() ? accuracy_of(validated) : 0,
                                                        -validated[kTotalLoss]};
    if (best_epoch_ > 0 && !(offered > best_score_)) return;
    best_score_ = offered;
    best_epoch_ = epoch;
    copy(context_, parameters_, best_.view());
    offsets_.clear();
  }

  const std::vector<float>& offsets() {
    if (!offsets_.empty()) return offsets_;
    LabelledLogits known{multi_label_};
    infer({kValidation, kTrain},
          [&](const PlacedLabels& labels, Part part, MatrixView<const float> logits) {
            known.append(batches_.home, logits, labels, part);
          });
    return offsets_ = rare_offsets(rare_, known, validation_rows_);
  }

  void add_to_rare_biases(const std::vector<float>& amounts) {
    HostMatrix<> bias = to_host(context_, last_bias_);
    for (std::size_t at = 0; at < rare_.size(); ++at) bias.values[rare_[at]] += amounts[at];
    copy(context_, bias.view(), last_bias_);
  }

  Context context_;
  Job& job_;
  Batches& batches_;
  bool multi_label_;
  double target_spread_;
  std::array<double, kParts> target_variances_{};
  std::int64_t training_rows_;
  std::int64_t validation_rows_;
  Matrix<double> totals_;  ///< Of the latest step on each graph, then of the validation rows.
  Buffer<double> losses_;  ///< Of each batch of the epoch, if they are sampled from one graph.
  Buffer<double> scores_;  ///< At home.
  std::function<void()> validate_;
  MatrixView<float> parameters_;
  MatrixView<float> last_bias_;
  std::vector<NodeId> rare_;
  Matrix<> best_;
  Score best_score_;
  std::int64_t best_epoch_ = 0;  ///< From 1.
  std::vector<float> offsets_;   ///< For best_, once they have been asked for.
};

}  // namespace

void design_for_labels(const TrainingSetup& setup, Design& design) {
  Architecture& architecture = design.architecture;
  architecture.classes = setup.data.labels.cols;
  architecture.multi_label = setup.method.loss == Loss::Logistic;
  if (const auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&setup.method.similarity)) {
    check_subgraphs(setup.data.subgraphs, setup.data.graph.nodes());
    architecture.readout = subgraphs->readout;
  }
  if (setup.method.loss == Loss::Squared) {
    architecture.classes = 1;
    architecture.targets = checked_target_scale(setup.data, architecture.readout.has_value());
    return;
  }
  check_labels(setup.data, architecture.readout.has_value(), architecture.multi_label);
  if (!rare_classes(setup).classes.empty()) fit_to_rare_classes(setup.data, architecture);
}

std::unique_ptr<Objective> make_label_objective(const TrainingSetup& setup,
                                                const NetworkSetup& network, Batches& batches) {
  return std::make_unique<LabelObjective>(setup, network, batches);
}

}  // namespace hopvec
