#include "host/jobs/link_evaluation.hpp"

#include <algorithm>

#include "host/analysis/links.hpp"
#include "host/analysis/nearest.hpp"
#include "host/jobs/feature_file.hpp"
#include "host/jobs/link_model.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/training.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"

namespace hopvec::jobs {
namespace {

constexpr std::int64_t kUsualHitsK = 50;
constexpr std::int64_t kUsualListK = 20;
constexpr double kUsualShare = analysis::LinkSplitOptions().test_share;

void write_split(const analysis::LinkSplit& split, const io::Names& names, io::NameTable& file) {
  for (std::size_t edge = 0; edge < split.train.sources.size(); ++edge) {
    file.write({names[split.train.sources[edge]], names[split.train.targets[edge]], "train"});
  }
  for (const auto& [a, b] : split.test) file.write({names[a], names[b], "test"});
  for (const auto& [a, b] : split.negatives) file.write({names[a], names[b], "negative"});
  file.commit();
}

void add_lists(const std::string& prefix, const analysis::ListScores& scores, Report& report) {
  report.add(prefix + "recall_at_k", scores.recall);
  report.add(prefix + "ndcg_at_k", scores.ndcg);
  report.add(prefix + "mrr_at_k", scores.mrr);
}

}  // namespace

FlagGroup LinkEvaluation::group() {
  FlagGroup group{
      "Link prediction and recommendation",
      {methods.restricted(nodes_.features.flag()),
       {"--test-fraction", "X", fmt::format("Share of edges to hold out (default {})", kUsualShare),
        [this](const Value& value) {
          std::ignore = value.positive();
          test_share_ = value.fraction();
        }},
       integer_flag("--test-negatives", "Pairs with no edge (default: one a test edge)",
                    negatives_),
       integer_flag("--k",
                    fmt::format("The K of Hits@K (default {}), or of recall@K ({})", kUsualHitsK,
                                kUsualListK),
                    k_),
       score_flag(by_dot_),
       text_flag("--save-split", "FILE", "Write each pair and its part", split_path_)}};
  std::ranges::move(tests_.flags(graph_), std::back_inserter(group.flags));
  return group;
}

void LinkEvaluation::run(bool recommends, Report& report) {
  methods.prefer_links();
  const Method method = methods.method();
  graph_.options.typed = has_relations(method.decoder);
  const bool ranks = recommends || graph_.options.typed || !tests_.test.empty() ||
                     !tests_.filter.empty() || !graph_.options.time_column.empty();
  check_flags(recommends, ranks);
  check_paths({graph_.path, nodes_.features.path, tests_.test.path, tests_.filter.path},
              {split_path_}, report);
  ranks ? rank_links(method, recommends, report) : compare_pairs(method, report);
}

void LinkEvaluation::check_flags(bool recommends, bool ranks) const {
  const auto refuse = [](bool given, std::string_view flag, std::string_view reason) {
    if (given) throw UsageError(fmt::format("{} has no effect {}", flag, reason));
  };
  if (recommends && graph_.options.typed) throw UsageError("triples are evaluated by --task link");
  refuse(!tests_.test.empty() && test_share_, "--test-fraction", "with --test");
  refuse(!tests_.test.empty() && !graph_.options.time_column.empty(), "--time-column",
         "with --test");
  const std::string_view among_all = "when links are ranked among all nodes";
  refuse(ranks && negatives_ > 0, "--test-negatives", among_all);
  refuse(ranks && !split_path_.empty(), "--save-split", among_all);
  refuse(ranks && !recommends && k_, "--k", "on Hits@1, 3 and 10");
}

LoadedData LinkEvaluation::load(const Method& method, Report& report) {
  report.begin("read");
  run_.start_device(report);
  return graph_.load(report, run_, FeatureFile(nodes_, method).reader(run_));
}

void LinkEvaluation::compare_pairs(const Method& method, Report& report) {
  std::optional<io::NameTable> split_file;
  if (!split_path_.empty()) split_file.emplace(split_path_, "source,target,part");
  LoadedData loaded = load(method, report);
  if (split_file) split_file->check(loaded.names);
  const analysis::LinkSplit split = analysis::split_links(
      loaded.data.graph,
      {test_share_.value_or(kUsualShare), negatives_, run_.seed, loaded.data.left_nodes});
  const std::int64_t negatives = std::ssize(split.negatives);
  const std::int64_t k = k_.value_or(std::min(kUsualHitsK, negatives));
  require(k <= negatives, "--k is {}, but there are only {} negatives", k, negatives);
  loaded.data.graph = Graph(split.train);
  Context context = run_.wait_for_device(report);
  report.end();

  const HostMatrix<> vectors =
      train_method(context, methods.entry(), method, loaded.data, {.seed = run_.seed}, report)
          .trainer.embeddings();
  const Matrix<> table =
      by_dot_ == true ? Matrix<>(context, vectors.view()) : analysis::unit_rows(context, vectors);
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

void LinkEvaluation::rank_links(const Method& method, bool recommends, Report& report) {
  const bool typed = graph_.options.typed;
  const Decoder decoder =
      decoder_for(typed ? std::optional(method.decoder) : std::nullopt, by_dot_);
  LoadedData loaded = load(method, report);
  const analysis::LinkParts parts =
      tests_.split(graph_, loaded, test_share_.value_or(kUsualShare), run_.seed, report);
  Context context = run_.wait_for_device(report);
  report.end();

  HostMatrix<> vectors;
  HostMatrix<> relations;
  {
    Trainer trainer =
        train_method(context, methods.entry(), method, loaded.data, {.seed = run_.seed}, report)
            .trainer;
    vectors = trainer.embeddings();
    if (typed) relations = data_of(trainer.model()).tensors->at(kRelations);
  }
  // A relation that only held-out links have was never learnt.
  relations.values.resize((relations.rows = typed ? std::ssize(loaded.relation_names) : 0) *
                          relations.cols);
  LinkScorer scorer(context, parts.space, decoder, vectors.view(), relations.view());
  if (recommends) {
    const std::int64_t k = k_.value_or(kUsualListK);
    const analysis::ListScores scores = analysis::score_lists(std::move(scorer), parts, k);
    add_lists("", scores, report);
    add_lists("popularity_", analysis::score_lists(analysis::popularity(context, parts), parts, k),
              report);
    report.add("k", k);
    return report.add("test_users", scores.lists);
  }
  const analysis::RankScores scores = analysis::score_ranks(std::move(scorer), parts);
  report.add("mrr", scores.mrr);
  for (std::size_t i = 0; i < scores.hits.size(); ++i) {
    report.add(fmt::format("hits_at_{}", analysis::kHitsAt[i]), scores.hits[i]);
  }
}

}  // namespace hopvec::jobs
