#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

char delimiter_of(const Value& value) {
  if (value.text == "\\t" || value.text == "tab") return '\t';
  if (value.text == "space") return ' ';
  if (value.text.size() == 1 && value.text.find_first_of("\"\r\n") != 0) return value.text[0];
  throw UsageError(fmt::format("--delimiter is {}, but must be one character, tab or space",
                               io::shown(value.text)));
}

io::GraphFormat format_of(const Value& value) {
  return value.one_of<io::GraphFormat>({{"auto", io::GraphFormat::Auto},
                                        {"edgelist", io::GraphFormat::EdgeList},
                                        {"adjlist", io::GraphFormat::AdjacencyList},
                                        {"edge-index", io::GraphFormat::EdgeIndex},
                                        {"matrix", io::GraphFormat::Matrix}});
}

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

FlagGroup GraphFlags::group() {
  io::TextOptions& text = options.text;
  return {
      "Reading the graph (the layout is worked out unless given)",
      {either_flag("--weighted", "Read the edges' weights", weighted, true),
       either_flag("--unweighted", "", weighted, false),
       either_flag("--directed", "Edges run from source to target only", directed, true),
       either_flag("--undirected", "", directed, false),
       {"--format", "NAME", "edgelist, adjlist, edge-index or matrix",
        [this](const Value& value) { options.format = format_of(value); }},
       {"--delimiter", "CHAR", "What separates fields",
        [&text](const Value& value) { text.delimiter = delimiter_of(value); }},
       text_flag("--source-column", "COLUMN", "By name, or by position from 1",
                 options.source_column),
       text_flag("--target-column", "COLUMN", "Likewise", options.target_column),
       text_flag("--weight-column", "COLUMN", "Likewise; it implies --weighted",
                 options.weight_column),
       either_flag("--header", "There is a header (or --no-header)", text.header, true),
       either_flag("--no-header", "", text.header, false),
       either_flag("--comments", "# and % start comments (or --no-comments)", text.comments, true),
       either_flag("--no-comments", "", text.comments, false),
       {"--no-quotes", "", "Quotes are part of the names",
        [&text](const Value&) { text.quotes = false; }}}};
}

LoadedData GraphFlags::load(Report& report, const RowReader& read_features) const {
  if (weighted == false && !options.weight_column.empty()) {
    throw UsageError("--weight-column has no effect with --unweighted");
  }
  io::GraphOptions settled = options;
  settled.weighted = weighted.value_or(false);
  settled.directed = directed.value_or(false);
  if (is_folder()) {
    if (read_features) throw UsageError("--features has no effect on a folder, which has its own");
    return load_folder(path, settled, report);
  }
  io::Input input = io::Input::open(path);
  io::NamedEdges edges = io::read_edges(input, settled);
  std::optional<io::NamedRows> features;
  if (read_features) features = read_features(edges.names);
  if (features) io::adopt_nodes(edges, *features);
  return build(std::move(edges), features ? std::move(features->values) : Features(), report);
}

}  // namespace hopvec::cli
