#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

LoadedData build(io::NamedEdges edges, Features features, Report& report) {
  io::NamedGraph read = io::build_graph(std::move(edges));
  say(read.summary);
  report.add_detail("nodes", read.graph.nodes());
  report.add_detail("edges", read.graph.edges());
  return {{read.graph, std::move(features)}, std::move(read.names), read.duplicates};
}

LoadedData load_folder(const std::string& path, const io::GraphOptions& options, Report& report) {
  const io::TextOptions& text = options.text;
  if (options.weighted || options.format != io::GraphFormat::Auto || text.delimiter ||
      text.header ||
      !(options.source_column + options.target_column + options.weight_column).empty()) {
    throw UsageError("weights, columns and layouts cannot be chosen in a folder of graphs");
  }
  io::GraphCollection read = io::read_tu_folder(path, options.directed);
  LoadedData loaded = build(std::move(read.edges), std::move(read.features), report);
  say(fmt::format("{}: {}, with {} for each node", path,
                  io::counted(read.graphs.nodes.rows, "graph"),
                  io::counted(io::width_of(loaded.data.features), "feature")));
  report.add_detail("graphs", read.graphs.nodes.rows);
  loaded.data.subgraphs = std::move(read.graphs.nodes);
  loaded.subgraph_names = std::move(read.graphs.names);
  loaded.graph_labels = std::move(read.labels);
  loaded.one_hot_features = read.one_hot;
  return loaded;
}

}  // namespace

bool GraphFlags::is_folder() const {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Flag GraphFlags::input_flag() {
  return required(text_flag("--input", "FILE", "The graph; - is standard input", path));
}

LoadedData GraphFlags::load(Report& report, const RowReader& read_features) const {
  const io::GraphOptions given = settled();
  if (is_folder()) {
    if (read_features) throw UsageError("--features has no effect on a folder, which has its own");
    return load_folder(path, given, report);
  }
  io::Input input = io::Input::open(path);
  io::NamedEdges edges = io::read_edges(input, given);
  std::optional<io::NamedRows> features;
  if (read_features) features = read_features(edges.names);
  if (features) io::adopt_nodes(edges, *features);
  return build(std::move(edges), features ? std::move(features->values) : Features(), report);
}

}  // namespace hopvec::cli
