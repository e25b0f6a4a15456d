#include <algorithm>
#include <cmath>

#include "host/analysis/classify.hpp"
#include "host/analysis/node_split.hpp"
#include "host/analysis/regress.hpp"
#include "host/jobs/link_evaluation.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/stored_embeddings.hpp"

namespace hopvec::jobs {
namespace {

enum class Task { Classification, Regression, Link, Recommend };

FlagGroup hidden(FlagGroup group) {
  for (Flag& flag : group.flags) flag.help.clear();
  return group;
}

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

void score_classes(Context& context, const HostMatrix<>& vectors, const io::Labels& labels,
                   const std::vector<Split>& splits, bool fixed_split, Report& report) {
  const auto classifier = fixed_split && !labels.several_to_a_node()
                              ? analysis::Classifier::Softmax
                              : analysis::Classifier::OneVsRest;
  std::vector<analysis::F1> scores;
  ProgressBar bar("evaluate");
  for (const Split& split : splits) {
    scores.push_back(
        analysis::classify_nodes(context, vectors, labels.of_nodes, split, classifier));
    bar.update(std::ssize(scores), std::ssize(splits));
  }
  add_scores(scores, report);
  if (classifier == analysis::Classifier::Softmax) report.add("accuracy", scores[0].micro);
}

void score_numbers(Context& context, const HostMatrix<>& vectors,
                   const std::vector<double>& targets, const std::vector<Split>& splits,
                   Report& report) {
  const auto count = static_cast<double>(splits.size());
  RegressionScore mean;
  for (const Split& split : splits) {
    const RegressionScore score = analysis::regress_nodes(context, vectors, targets, split);
    mean.rmse += score.rmse / count;
    mean.r2 += score.r2 / count;
  }
  report.add("rmse", mean.rmse);
  report.add("r2", mean.r2);
}

/// Adds a vector of zeros for each of `more`.
io::NamedRows with_zero_rows(io::NamedRows rows, const io::Names& more) {
  io::ListedRows listed{std::move(rows.names), io::to_dense(std::move(rows.values))};
  listed.names.insert(listed.names.end(), more.begin(), more.end());
  listed.values.rows = std::ssize(listed.names);
  listed.values.values.resize(listed.values.rows * listed.values.cols);
  return io::sort_by_name(std::move(listed), rows.file);
}

/// Each task's flags exclude the other's.
class Evaluate {
 public:
  void run(const Parse& parse) {
    const Flag task = choice_flag<Task>(
        "--task", "classification (the default with --labels), regression, link or recommend",
        task_, {"classification", "regression", "link", "recommend"});
    Flag input = graph_.input_flag();
    input.required = false;
    input.help = "The graph for link prediction";
    const Flag count_from = count_from_flag(graph_.options.count_from);
    FlagGroup reading = graph_.group();
    std::erase_if(reading.flags, [&](const Flag& flag) { return flag.names == count_from.names; });
    Report& report = parse(
        "Link prediction trains, so it also takes embed's flags for the method and the graph.\n\n"
        "Examples:\n"
        "  hopvec evaluate --embeddings graph.emb --labels labels.csv\n"
        "  hopvec evaluate --task link --input edges.csv --method node2vec --q 0.5\n"
        "  hopvec evaluate --task recommend --method lightgcn --bipartite --input train.tsv --test "
        "test.tsv",
        {{"Options", {task, input, nodes_.node_column_flag(), count_from}},
         watched({"Node classification", {embeddings_.flag()}}, classification_flag_),
         watched(watched(random_split_group(), random_flag_), classification_flag_),
         watched(nodes_.label_group("Node classification"), classification_flag_),
         watched(nodes_.split_group("Node classification"), classification_flag_),
         watched(links_.group(), link_flag_),
         watched(hidden(links_.methods.group()), link_flag_),
         watched(hidden(reading), link_flag_),
         watched(layout_group({&embeddings_, &nodes_.labels, &nodes_.split}), classification_flag_),
         watched(layout_group({&nodes_.features}), link_flag_),
         run_.group(&links_.methods)});
    const bool link =
        task_ ? task_ == Task::Link || task_ == Task::Recommend : classification_flag_.empty();
    nodes_.regression = task_ == Task::Regression;
    if (link && !classification_flag_.empty()) {
      throw UsageError(fmt::format(
          "{} has no effect on link prediction, which trains its own embedding: one that has seen "
          "the test edges would score too well",
          classification_flag_));
    }
    if (!link && !link_flag_.empty()) {
      throw UsageError(link_flag_ + " has no effect on node classification; it is for --task link");
    }
    if (link && graph_.path.empty()) {
      throw UsageError("evaluate needs --embeddings and --labels, or a graph as --input");
    }
    link ? links_.run(task_ == Task::Recommend, report) : score_nodes(report);
  }

 private:
  FlagGroup random_split_group() {
    const Flag fraction{
        "--train-fraction", "X",
        fmt::format("Without --split: the share to fit on (default {})", train_fraction_),
        [this](const Value& value) { train_fraction_ = value.fraction(); }};
    const std::string help =
        fmt::format("Without --split: random splits to average (default {})", repeats_);
    return {"Node classification", {fraction, integer_flag("--repeats", help, repeats_)}};
  }

  void score_nodes(Report& report) {
    if (!graph_.path.empty() || embeddings_.empty() || nodes_.labels.empty()) {
      throw UsageError(
          "node classification reads --embeddings FILE and --labels FILE, and no graph");
    }
    if (!nodes_.split.empty() && !random_flag_.empty()) {
      throw UsageError(random_flag_ + " has no effect with --split");
    }
    if (run_.bf16) throw UsageError("--precision has no effect on node classification");
    nodes_.check();
    check_paths({embeddings_.path, nodes_.labels.path, nodes_.split.path}, {}, report);
    run_.strict_fp32 = true;
    run_.start_device(report);
    const std::optional<int> count_from = graph_.options.count_from;
    io::NamedRows rows = load_embeddings(embeddings_, count_from);
    const io::NodeValues label_rows = nodes_.read_labels(rows.names);
    const io::Names missing =
        unembedded_nodes(label_rows, rows, count_from, "scored as vectors of zeros");
    rows = with_zero_rows(std::move(rows), missing);
    const io::Labels labels =
        (nodes_.regression ? load_numbers : load_labels)(label_rows, rows.names);
    if (!nodes_.regression) check_classes(labels, label_rows.file);
    std::vector<Split> splits(nodes_.split.empty() ? repeats_ : 1);
    for (int repeat = 0; repeat < std::ssize(splits); ++repeat) {
      splits[repeat] =
          nodes_.split.empty()
              ? analysis::random_split(labels.of_nodes, train_fraction_, 0, run_.seed, repeat)
              : nodes_.load_split(rows.names, labels.of_nodes);
    }
    Context context = run_.wait_for_device(report);

    const auto& vectors = std::get<HostMatrix<>>(rows.values);
    nodes_.regression
        ? score_numbers(context, vectors, targets_of(labels, rows.names, label_rows.file), splits,
                        report)
        : score_classes(context, vectors, labels, splits, !nodes_.split.empty(), report);
    report.add("train_nodes", std::ssize(splits[0].train));
    report.add("test_nodes", std::ssize(splits[0].test));
    report.add("splits", std::ssize(splits));
  }

  GraphFlags graph_;
  NodeFlags nodes_;
  RunFlags run_;
  std::optional<Task> task_;

  std::string classification_flag_;  ///< One that was given, of the task's.
  TableFile embeddings_ = embeddings_file();
  double train_fraction_ = 0.5;
  int repeats_ = 10;
  std::string random_flag_;  ///< Likewise, of the two above.

  std::string link_flag_;  ///< Likewise, of this task's.
  LinkEvaluation links_{graph_, nodes_, run_};
};

}  // namespace

void evaluate_command(const Parse& parse) {
  Evaluate().run(parse);
}

}  // namespace hopvec::jobs
