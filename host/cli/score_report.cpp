#include "host/cli/score_report.hpp"

namespace hopvec::cli {

void add_scores(const TrainingReport& result, const std::vector<std::string>& classes,
                Report& report) {
  if (result.best_epoch) report.add("best_epoch", *result.best_epoch);
  if (result.train_accuracy) report.add("train_accuracy", *result.train_accuracy);
  if (result.validation_accuracy) report.add("validation_accuracy", *result.validation_accuracy);
  if (result.test_accuracy) report.add("test_accuracy", *result.test_accuracy);
  if (result.majority_accuracy) report.add("majority_accuracy", *result.majority_accuracy);
  if (result.test_macro_f1) report.add("test_macro_f1", *result.test_macro_f1);
  if (result.test_classes.empty()) return;
  std::vector<Report::Record> records;
  if (!report.json()) records.push_back({{"", "class\ttested\tprecision\trecall\tf1"}});
  for (std::size_t label = 0; label < classes.size(); ++label) {
    const ClassScore& score = result.test_classes[label];
    records.push_back({{"class", classes[label]},
                       {"tested", score.actual},
                       {"precision", score.precision()},
                       {"recall", score.recall()},
                       {"f1", score.f1()}});
  }
  report.add_records("test_classes", std::move(records));
}

}  // namespace hopvec::cli
