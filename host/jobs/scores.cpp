// How well a classifier or a regression does, on one split or on folds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/analysis/node_split.hpp"
#include "host/graph/csr.hpp"
#include "host/jobs/training.hpp"
#include "host/runtime/require.hpp"
#include "host/training/final_table.hpp"
#include "host/training/objectives/class_scores.hpp"

namespace hopvec::jobs {
namespace {

constexpr int kNoFold = -1;

Split split_of(const std::vector<std::vector<NodeId>>& folds, int validation, int test) {
  Split split;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    auto& part = fold == test ? split.test : fold == validation ? split.validation : split.train;
    part.insert(part.end(), folds[fold].begin(), folds[fold].end());
  }
  return split;
}

void add_fit(const std::string& part, const std::optional<RegressionScore>& fit, Report& report) {
  if (!fit) return;
  report.add(part + "_rmse", fit->rmse);
  report.add(part + "_r2", fit->r2);
}

/// Its validation and test scores are the means of theirs.
TrainingReport mean_fits(const std::vector<TrainingReport>& folds) {
  TrainingReport mean;
  const auto count = static_cast<double>(folds.size());
  for (const auto part : {&TrainingReport::validation_fit, &TrainingReport::test_fit}) {
    RegressionScore& sum = (mean.*part).emplace();
    for (const TrainingReport& fold : folds) {
      sum.rmse += (fold.*part).value().rmse / count;
      sum.r2 += (fold.*part).value().r2 / count;
    }
  }
  return mean;
}

void add_mean_accuracies(const std::vector<TrainingReport>& folds,
                         const std::vector<std::string>& classes, std::int64_t graphs,
                         Report& report) {
  const auto count = static_cast<double>(folds.size());
  std::vector<ClassScore> pooled(classes.size());
  double validation = 0;
  double test = 0;
  double test_squares = 0;
  for (const TrainingReport& result : folds) {
    const double accuracy = result.test_accuracy.value();
    validation += result.validation_accuracy.value() / count;
    test += accuracy / count;
    test_squares += accuracy * accuracy / count;
    for (std::size_t label = 0; label < pooled.size(); ++label) {
      pooled[label].actual += result.test_classes[label].actual;
      pooled[label].predicted += result.test_classes[label].predicted;
      pooled[label].hits += result.test_classes[label].hits;
    }
  }
  TrainingReport whole{.validation_accuracy = validation, .test_accuracy = test};
  add_test_scores(std::move(pooled), graphs, whole);
  add_scores(whole, classes, report);
  report.add("test_accuracy_deviation", std::sqrt(std::max(0.0, test_squares - test * test)));
}

}  // namespace

void cross_validate(Context& context, const Method& method, Dataset& data,
                    const std::vector<std::string>& classes, int folds, std::uint64_t seed,
                    Report& report) {
  for (std::int64_t row = 0; row < data.labels.rows; ++row) {
    require(row_length(data.labels.view(), row) == 1, "--folds needs one label for each graph");
  }
  const auto dealt = analysis::stratified_folds(data.labels, folds, seed);
  report.begin("folds");
  ProgressBar bar("folds");
  std::vector<Report::Record> records;
  std::vector<TrainingReport> results;
  for (int fold = 0; fold < folds; ++fold) {
    data.split = split_of(dealt, (fold + 1) % folds, fold);
    Trainer trainer =
        TrainerAccess::start(context, method, data, {.seed = seed + fold}, report.job());
    if (fold == 0) report_scaling(trainer.model(), report);
    const TrainingReport result = trainer.fit([&](const Progress& progress) {
      bar.update(fold * progress.steps + progress.steps_done, folds * progress.steps);
      return true;
    });
    records.push_back({{"best_epoch", result.best_epoch.value()}});
    if (result.test_fit) records.back().emplace_back("test_rmse", result.test_fit->rmse);
    if (result.test_accuracy) records.back().emplace_back("test_accuracy", *result.test_accuracy);
    results.push_back(result);
  }
  report.end();
  data.targets.empty() ? add_mean_accuracies(results, classes, data.labels.rows, report)
                       : add_scores(mean_fits(results), classes, report);
  report.add_list("folds") = std::move(records);
  data.split = split_of(dealt, 0, kNoFold);
}

void add_scores(const TrainingReport& result, const std::vector<std::string>& classes,
                Report& report) {
  if (result.best_epoch) report.add("best_epoch", *result.best_epoch);
  if (result.train_accuracy) report.add("train_accuracy", *result.train_accuracy);
  if (result.validation_accuracy) report.add("validation_accuracy", *result.validation_accuracy);
  if (result.test_accuracy) report.add("test_accuracy", *result.test_accuracy);
  if (result.majority_accuracy) report.add("majority_accuracy", *result.majority_accuracy);
  if (result.test_macro_f1) report.add("test_macro_f1", *result.test_macro_f1);
  add_fit("train", result.train_fit, report);
  add_fit("validation", result.validation_fit, report);
  add_fit("test", result.test_fit, report);
  if (result.test_classes.empty()) return;
  std::vector<Report::Record>& records = report.add_list("test_classes");
  report.add_line("class\ttested\tprecision\trecall\tf1");
  for (std::size_t label = 0; label < classes.size(); ++label) {
    const ClassScore& score = result.test_classes[label];
    records.push_back({{"class", classes[label]},
                       {"tested", score.actual},
                       {"precision", score.precision()},
                       {"recall", score.recall()},
                       {"f1", score.f1()}});
    report.add_line(fmt::format("{}\t{}\t{:.4f}\t{:.4f}\t{:.4f}", classes[label], score.actual,
                                score.precision(), score.recall(), score.f1()));
  }
}

}  // namespace hopvec::jobs
