#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/origin.hpp"
#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

LoadedData build(io::NamedEdges edges, Features features, Report& report) {
  const bool matrix = edges.positional;
  std::string origin_in_doubt = edges.origin_in_doubt;
  io::NamedGraph read = io::build_graph(std::move(edges));
  say(read.summary);
  report.add_detail("nodes", read.graph.nodes());
  report.add_detail("edges", read.graph.edges());
  return {.data = {read.graph, std::move(features)},
          .names = std::move(read.names),
          .duplicates = read.duplicates,
          .matrix = matrix,
          .left_nodes = read.left_nodes,
          .origin_in_doubt = std::move(origin_in_doubt)};
}

LoadedData load_folder(const std::string& path, const io::GraphOptions& options, Report& report) {
  const io::TextOptions& text = options.text;
  if (options.weighted || options.format != io::GraphFormat::Auto || text.delimiter ||
      text.header || options.bipartite == true || options.count_from ||
      !(options.source_column + options.target_column + options.weight_column).empty()) {
    throw UsageError("weights, sides, columns and layouts cannot be chosen in a folder of graphs");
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
  loaded.label_columns = std::move(read.label_columns);
  return loaded;
}

}  // namespace

io::NodeValues LoadedData::with_clear_origin(io::NodeValues rows) const {
  if (subgraph_names.empty())
    io::check_origin(origin_in_doubt, rows.file, rows.rows, &io::NodeValue::node);
  return rows;
}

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
