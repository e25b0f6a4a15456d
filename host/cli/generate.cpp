#include "host/graph/generate.hpp"

#include <fmt/core.h>

#include "host/cli/terminal.hpp"
#include "host/io/text.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"

namespace hopvec::cli {
namespace {

constexpr int kFeatureWidth = 32;
constexpr float kFeatureSignal = 0.5F;

/// Writes the labels and features, and returns the edges.
EdgeList plant(const PlantedPartitionOptions& planted, const std::string& labels_path,
               const std::string& features_path, int width) {
  std::optional<io::NameTable> labels;
  std::optional<io::EmbeddingFile> features;
  if (!labels_path.empty()) labels.emplace(labels_path, "node,label");
  if (!features_path.empty())
    features.emplace(features_path, io::embedding_format_of(features_path));
  PlantedPartition graph = planted_partition(planted);
  if (features) {
    features->write(io::positional_names(planted.nodes),
                    community_features(graph.community, width, kFeatureSignal, planted.seed));
  }
  if (labels) {
    for (NodeId node = 0; node < planted.nodes; ++node) {
      labels->write({std::to_string(node), std::to_string(graph.community[node])});
    }
    labels->commit();
  }
  return std::move(graph.edges);
}

}  // namespace

void generate_command(const Parse& parse) {
  std::string output;
  bool hubs = false;
  std::optional<std::int64_t> edge_count;
  PlantedPartitionOptions planted;
  std::string labels;
  std::string features;
  std::optional<int> width;
  std::string planted_flag;  // One that was given.
  const FlagGroup graph{
      "Graph",
      {required(text_flag("--output", "FILE", "The edges, as TSV or .csv", output)),
       choice_flag<bool>("--kind,--type", "planted (communities; the default) or rmat (hubs)", hubs,
                         {"planted", "rmat"}),
       integer_flag("--nodes", fmt::format("Default {}", planted.nodes), planted.nodes, 2),
       integer_flag("--edges",
                    fmt::format("Before repeats merge; default {} a node", planted.mean_degree / 2),
                    edge_count, 1, std::int64_t{1} << 40),
       seed_flag(planted.seed)}};
  const FlagGroup partition{
      "Planted partition",
      {integer_flag("--communities", fmt::format("Default {}", planted.communities),
                    planted.communities),
       {"--mixing", "X",
        fmt::format("Share of edges between communities (default {})", planted.mixing),
        [&](const Value& value) { planted.mixing = value.not_negative(); }},
       text_flag("--labels", "FILE", "Write each node's community", labels),
       text_flag("--features", "FILE", "Write noisy features of it", features),
       integer_flag("--dimensions", fmt::format("Of the features (default {})", kFeatureWidth),
                    width)}};
  Report& report = parse(
      "Examples:\n"
      "  hopvec generate --output edges.tsv --labels labels.tsv --features features.npy\n"
      "  hopvec generate --kind rmat --nodes 1000000 --edges 16000000 --output rmat.tsv.gz",
      {graph, watched(partition, planted_flag)});
  if (hubs && !planted_flag.empty()) {
    throw UsageError(planted_flag + " has no effect on --kind rmat");
  }
  if (width && features.empty()) throw UsageError("--dimensions needs --features");
  const std::vector<std::string> outputs{
      output, labels, features, io::names_file(features, io::embedding_format_of(features))};
  check_paths({}, outputs, report);
  io::NameTable file(output, "source,target");
  const NodeId nodes = planted.nodes;
  if (edge_count) planted.mean_degree = 2.0 * static_cast<double>(*edge_count) / nodes;
  const std::int64_t count = edge_count.value_or(nodes * planted.mean_degree / 2);
  EdgeList edges;
  write_outputs(outputs, [&] {
    edges = hubs ? rmat({.nodes = nodes, .edges = count, .seed = planted.seed})
                 : plant(planted, labels, features, width.value_or(kFeatureWidth));
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      file.write({std::to_string(edges.sources[edge]), std::to_string(edges.targets[edge])});
    }
    file.commit();
  });
  say(fmt::format("wrote {} among {} to {}", io::counted(std::ssize(edges.sources), "edge"),
                  io::counted(nodes, "node"), output));
  report.add_detail("nodes", nodes);
  report.add_detail("edges", std::ssize(edges.sources));
}

}  // namespace hopvec::cli
