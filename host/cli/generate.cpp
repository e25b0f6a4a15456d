#include "host/graph/generate.hpp"

#include <fmt/core.h>

#include "host/cli/run_flags.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/name_table.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {
namespace {

class Generate : public Command {
 public:
  Usage usage() override {
    return {
        "generate",
        "Write a synthetic graph",
        "Examples:\n"
        "  hopvec generate --output edges.tsv --labels labels.tsv --features features.npy\n"
        "  hopvec generate --kind rmat --nodes 1000000 --edges 16000000 --output rmat.tsv.gz",
        {{"Graph",
          {required(text_flag("--output", "FILE", "The edges, as TSV or .csv", output_)),
           {"--kind,--type", "NAME", "planted (communities; the default) or rmat (hubs)",
            [this](const Value& value) {
              rmat_ = value.index({"planted", "rmat"}) == 1;
            }},
           {"--nodes", "N", fmt::format("Default {}", planted_.nodes),
            [this](const Value& value) { planted_.nodes = value.integer(2); }},
           {"--edges", "N",
            fmt::format("Before repeats merge; default {} a node", planted_.mean_degree / 2),
            [this](const Value& value) { edges_ = value.integer(1, std::int64_t{1} << 40); }},
           seed_flag(planted_.seed)}},
         {"Planted partition",
          {planted({"--communities", "N", fmt::format("Default {}", planted_.communities),
                    [this](const Value& value) { planted_.communities = value.count(); }}),
           planted({"--mixing", "X",
                    fmt::format("Share of edges between communities (default {})", planted_.mixing),
                    [this](const Value& value) { planted_.mixing = value.not_negative(); }}),
           planted(text_flag("--labels", "FILE", "Write each node's community", labels_)),
           planted(text_flag("--features", "FILE", "Write noisy features of it", features_)),
           planted({"--dimensions", "N", fmt::format("Of the features (default {})", kFeatureWidth),
                    [this](const Value& value) { feature_width_ = value.count(); }})}}}};
  }

  void run(Report& report) override {
    if (rmat_ && !planted_flag_.empty()) {
      throw UsageError(planted_flag_ + " has no effect on --kind rmat");
    }
    if (feature_width_ && features_.empty()) throw UsageError("--dimensions needs --features");
    const std::vector<std::string> outputs{
        output_, labels_, features_, io::names_file(features_, io::embedding_format_of(features_))};
    check_paths({}, outputs, report);
    io::NameTable file(output_, "source,target");
    const NodeId nodes = planted_.nodes;
    if (edges_) planted_.mean_degree = 2.0 * static_cast<double>(*edges_) / nodes;
    const auto count = edges_.value_or(static_cast<std::int64_t>(nodes * planted_.mean_degree / 2));
    EdgeList edges;
    write_outputs(outputs, [&] {
      edges = rmat_ ? rmat({.nodes = nodes, .edges = count, .seed = planted_.seed}) : plant();
      for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
        file.write({std::to_string(edges.sources[edge]), std::to_string(edges.targets[edge])});
      }
      file.commit();
    });
    say(fmt::format("wrote {} among {} to {}", io::counted(std::ssize(edges.sources), "edge"),
                    io::counted(nodes, "node"), output_));
    report.add_detail("nodes", nodes);
    report.add_detail("edges", std::ssize(edges.sources));
  }

 private:
  static constexpr int kFeatureWidth = 32;
  static constexpr float kFeatureSignal = 0.5F;

  Flag planted(Flag flag) { return watched(std::move(flag), planted_flag_); }

  /// Writes the labels and features, and returns the edges.
  [[nodiscard]] EdgeList plant() const {
    std::optional<io::NameTable> labels;
    std::optional<io::EmbeddingFile> features;
    if (!labels_.empty()) labels.emplace(labels_, "node,label");
    if (!features_.empty()) features.emplace(features_, io::embedding_format_of(features_));
    PlantedPartition graph = planted_partition(planted_);
    if (features) {
      features->write(io::positional_names(planted_.nodes),
                      community_features(graph.community, feature_width_.value_or(kFeatureWidth),
                                         kFeatureSignal, planted_.seed));
    }
    if (labels) {
      for (NodeId node = 0; node < planted_.nodes; ++node) {
        labels->write({std::to_string(node), std::to_string(graph.community[node])});
      }
      labels->commit();
    }
    return std::move(graph.edges);
  }

  bool rmat_ = false;
  PlantedPartitionOptions planted_;
  std::string planted_flag_;  ///< One that was given.
  std::optional<std::int64_t> edges_;
  std::optional<int> feature_width_;
  std::string output_;
  std::string labels_;
  std::string features_;
};

}  // namespace

std::unique_ptr<Command> generate_command() {
  return std::make_unique<Generate>();
}

}  // namespace hopvec::cli
