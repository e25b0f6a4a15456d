#include <fmt/core.h>

#include <cmath>

#include "host/analysis/classify.hpp"
#include "host/analysis/node_split.hpp"
#include "host/cli/evaluate.hpp"
#include "host/cli/starting_device.hpp"

namespace hopvec::cli {
namespace {

void add_scores(const std::vector<analysis::F1>& scores, Report& report) {
  const auto count = static_cast<double>(scores.size());
  analysis::F1 mean;
  for (const analysis::F1& score : scores) {
    mean.micro += score.micro / count;
    mean.macro += score.macro / count;
  }
  report.add("micro_f1", mean.micro);
  report.add("macro_f1", mean.macro);
  if (scores.size() == 1) return;
  double squares = 0;
  for (const analysis::F1& score : scores) squares += std::pow(score.micro - mean.micro, 2);
  report.add("micro_f1_deviation", std::sqrt(squares / (count - 1)));
}

}  // namespace

FlagGroup ClassificationTask::group() {
  const Flag fraction{
      "--train-fraction", "X",
      fmt::format("Without --split: the share to fit on (default {})", train_fraction_),
      [this](const Value& value) { train_fraction_ = value.fraction(); }};
  const Flag repeats{
      "--repeats", "N",
      fmt::format("Without --split: random splits to average (default {})", repeats_),
      [this](const Value& value) { repeats_ = value.count(); }};
  return {
      "Node classification",
      {embeddings_flag("--embeddings", embeddings_), nodes_.labels_flag(), nodes_.split_flag(),
       watched(fraction, random_flag_), watched(repeats, random_flag_), nodes_.label_column_flag(),
       nodes_.split_column_flag(), unlabelled_.label_flag(), unlabelled_.all_classes_flag()}};
}

FlagGroup ClassificationTask::layouts() {
  return layout_group(
      {{"--embeddings", layout_, nullptr}, nodes_.labels_file(), nodes_.split_file()});
}

std::vector<Split> ClassificationTask::make_splits(const io::Names& names, const io::Labels& labels,
                                                   std::uint64_t seed) const {
  if (!nodes_.split.empty()) return {load_split(nodes_.read_split(names), names, labels)};
  std::vector<Split> splits(repeats_);
  for (int repeat = 0; repeat < repeats_; ++repeat) {
    splits[repeat] = analysis::random_split(labels.of_nodes, train_fraction_, 0, seed, repeat);
  }
  return splits;
}

void ClassificationTask::run(const std::string& input, std::optional<int> count_from, RunFlags run,
                             Report& report) const {
  if (input.empty() == embeddings_.empty() || nodes_.labels.empty()) {
    throw UsageError("node classification reads --embeddings FILE and --labels FILE, and no graph");
  }
  if (!nodes_.split.empty() && !random_flag_.empty()) {
    throw UsageError(random_flag_ + " has no effect with --split");
  }
  nodes_.check_split_column();
  unlabelled_.check(nodes_.labels);
  check_paths({input, embeddings_, nodes_.labels, nodes_.split}, {}, report);
  run.strict_fp32 = true;
  StartingDevice device(run);
  io::NamedRows rows = load_embeddings(input + embeddings_, layout_);
  count_rows_from(count_from, rows);
  const io::NodeValues label_rows = unlabelled_.labelled(nodes_.read_labels(rows.names));
  check_same_origin(count_from, rows, label_rows);
  const io::Names missing = unembedded_nodes(label_rows, rows, "scored as vectors of zeros");
  rows = io::with_zero_rows(std::move(rows), missing);
  const io::Labels labels = load_labels(label_rows, rows.names);
  check_classes(labels, label_rows.file);
  const std::vector<Split> splits = make_splits(rows.names, labels, run.seed);
  Context context = device.wait(report);

  const bool one_label = !labels.several_to_a_node();
  const auto classifier = one_label && !nodes_.split.empty() ? analysis::Classifier::Softmax
                                                             : analysis::Classifier::OneVsRest;
  std::vector<analysis::F1> scores;
  ProgressBar bar("evaluate");
  for (const Split& split : splits) {
    scores.push_back(analysis::classify_nodes(context, std::get<HostMatrix<>>(rows.values),
                                              labels.of_nodes, split, classifier));
    bar.update(std::ssize(scores), std::ssize(splits));
  }
  add_scores(scores, report);
  if (classifier == analysis::Classifier::Softmax) report.add("accuracy", scores[0].micro);
  report.add("train_nodes", std::ssize(splits[0].train));
  report.add("test_nodes", std::ssize(splits[0].test));
  report.add("splits", std::ssize(splits));
}

}  // namespace hopvec::cli
