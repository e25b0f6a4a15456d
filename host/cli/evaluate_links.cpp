#include <fmt/core.h>

#include <algorithm>

#include "host/analysis/nearest.hpp"
#include "host/cli/evaluate.hpp"
#include "host/cli/feature_file.hpp"
#include "host/cli/starting_device.hpp"
#include "host/io/name_table.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

constexpr std::int64_t kDefaultK = 50;

void write_split(const analysis::LinkSplit& split, const io::Names& names, io::NameTable& file) {
  for (std::size_t edge = 0; edge < split.train.sources.size(); ++edge) {
    file.write({names[split.train.sources[edge]], names[split.train.targets[edge]], "train"});
  }
  for (const auto& [a, b] : split.test) file.write({names[a], names[b], "test"});
  for (const auto& [a, b] : split.negatives) file.write({names[a], names[b], "negative"});
  file.commit();
}

}  // namespace

FlagGroup LinkTask::group() {
  return {"Link prediction",
          {methods_.restricted(nodes_.features_flag()),
           {"--test-fraction", "X",
            fmt::format("Share of edges to hold out (default {})", split_.test_share),
            [this](const Value& value) {
              std::ignore = value.positive();
              split_.test_share = value.fraction();
            }},
           {"--test-negatives", "N", "Pairs with no edge (default: one a test edge)",
            [this](const Value& value) { split_.negatives = value.count(); }},
           {"--k", "N", fmt::format("The K of Hits@K (default {})", kDefaultK),
            [this](const Value& value) { k_ = value.count(); }},
           {"--score", "NAME", "cosine (the default) or dot",
            [this](const Value& value) {
              cosine_ = value.index({"cosine", "dot"}) == 0;
            }},
           text_flag("--save-split", "FILE", "Write each pair and its part", split_path_)}};
}

void LinkTask::run(const GraphFlags& graph, const RunFlags& run, Report& report) const {
  const Method method = methods_.method();
  check_paths({graph.path, nodes_.features}, {split_path_}, report);
  std::optional<io::NameTable> split_file;
  if (!split_path_.empty()) split_file.emplace(split_path_, "source,target,part");
  report.begin("read");
  StartingDevice device(run);
  LoadedData loaded = graph.load(report, FeatureFile(nodes_, method).reader());
  if (split_file) split_file->check(loaded.names);
  const analysis::LinkSplit split = analysis::split_links(
      loaded.data.graph, {split_.test_share, split_.negatives, run.seed, loaded.left_nodes});
  const std::int64_t negatives = std::ssize(split.negatives);
  const std::int64_t k = k_.value_or(std::min(kDefaultK, negatives));
  require(k <= negatives, "--k is {}, but there are only {} negatives", k, negatives);
  loaded.data.graph = Graph(split.train);
  Context context = device.wait(report);
  report.end();

  report.begin("train");
  Trainer trainer = plan(context, method, loaded.data, {.seed = run.seed}, report);
  fit(trainer, methods_.entry(), method, {}, report);
  report.end();
  const HostMatrix<> vectors = trainer.embeddings();
  const Matrix<> table =
      cosine_ ? analysis::unit_rows(context, vectors) : Matrix<>(context, vectors.view());
  const analysis::LinkScores scores =
      analysis::rank_links(analysis::pair_scores(context, table.view(), split.test),
                           analysis::pair_scores(context, table.view(), split.negatives), k);
  if (split_file) write_split(split, loaded.names, *split_file);
  report.add("auc", scores.auc);
  report.add("hits_at_k", scores.hits);
  report.add("k", k);
  report.add("train_edges", loaded.data.graph.edges());
  report.add("test_edges", std::ssize(split.test));
  report.add("test_negatives", negatives);
}

}  // namespace hopvec::cli
