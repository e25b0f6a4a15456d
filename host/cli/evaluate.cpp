#include "host/cli/evaluate.hpp"

#include <fmt/core.h>

namespace hopvec::cli {
namespace {

FlagGroup watched_group(FlagGroup group, std::string& given, bool hidden = false) {
  for (Flag& flag : group.flags) {
    flag = watched(std::move(flag), given);
    if (hidden) flag.help.clear();
  }
  return group;
}

class Evaluate : public Command {
 public:
  Usage usage() override {
    const Flag task{"--task", "NAME", "classification (the default with --labels) or link",
                    [this](const Value& value) {
                      link_ = value.index({"classification", "link"}) == 1;
                    }};
    Flag input = graph_.input_flag();
    input.required = false;
    input.help = "The graph for link prediction, or else the embeddings";
    const Flag count_from = settings::count_from_flag(graph_.options.count_from);
    FlagGroup reading = graph_.group();
    std::erase_if(reading.flags, [&](const Flag& flag) { return flag.names == count_from.names; });
    return {
        "evaluate",
        "Score an embedding on labels, or a method on held-out edges",
        "Link prediction trains, so it also takes embed's flags for the method and the graph.\n\n"
        "Examples:\n"
        "  hopvec evaluate --embeddings graph.emb --labels labels.csv\n"
        "  hopvec evaluate --task link --input edges.csv --method node2vec --q 0.5",
        {{"Options", {task, input, nodes_.node_column_flag(), count_from}},
         watched_group(classification_.group(), classification_flag_),
         watched_group(link_task_.group(), link_flag_),
         watched_group(methods_.group(), link_flag_, true),
         watched_group(std::move(reading), link_flag_, true),
         watched_group(classification_.layouts(), classification_flag_),
         watched_group(layout_group({nodes_.features_file()}), link_flag_),
         run_.group(&methods_)}};
  }

  void run(Report& report) override {
    const bool link = link_.value_or(classification_flag_.empty());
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
    link ? link_task_.run(graph_, run_, report)
         : classification_.run(graph_.path, graph_.options.count_from, run_, report);
  }

 private:
  GraphFlags graph_;
  NodeFlags nodes_;
  MethodFlags methods_{"embed", "node2vec"};
  RunFlags run_;
  ClassificationTask classification_{nodes_};
  LinkTask link_task_{nodes_, methods_};
  std::optional<bool> link_;
  // For each task, one of its flags that was given.
  std::string classification_flag_;
  std::string link_flag_;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() {
  return std::make_unique<Evaluate>();
}

}  // namespace hopvec::cli
