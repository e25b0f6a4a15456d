#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/origin.hpp"
#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

char delimiter_of(const Value& value) {
  if (value.text == "\\t" || value.text == "tab") return '\t';
  if (value.text == "space") return ' ';
  if (value.text.size() == 1 && value.text.find_first_of("\"\r\n") != 0) return value.text[0];
  throw UsageError(fmt::format("{} is {}, but must be one character, tab or space", value.flag,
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
  loaded.one_hot_features = read.one_hot;
  return loaded;
}

}  // namespace

io::NodeValues LoadedData::with_clear_origin(io::NodeValues rows) const {
  if (subgraph_names.empty())
    io::check_origin(origin_in_doubt, rows.file, rows.rows, &io::NodeValue::node);
  return rows;
}

std::vector<Flag> layout_flags(io::TextOptions& text) {
  return {
      {"--delimiter", "CHAR", "What separates fields",
       [&text](const Value& value) { text.delimiter = delimiter_of(value); }},
      either_flag("--header", "There is a header (or --no-header)", text.header, true),
      either_flag("--no-header", "", text.header, false),
      either_flag("--comments", "# and % start comments (or --no-comments)", text.comments, true),
      either_flag("--no-comments", "", text.comments, false),
      {"--no-quotes", "", "Quotes are part of the names",
       [&text](const Value&) { text.quotes = false; }}};
}

Flag count_from_flag(std::optional<int>& first) {
  return {"--count-from", "N", "The name of a matrix's first row: 0 or 1",
          [&first](const Value& value) { first = static_cast<int>(value.integer(0, 1)); }};
}

bool GraphFlags::is_folder() const {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Flag GraphFlags::input_flag() {
  return required(text_flag("--input", "FILE", "The graph; - is standard input", path));
}

FlagGroup GraphFlags::group() {
  FlagGroup group{
      "Reading the graph (the layout is worked out unless given)",
      {either_flag("--weighted", "Read the edges' weights", weighted, true),
       either_flag("--unweighted", "", weighted, false),
       either_flag("--directed", "Edges run from source to target only", directed, true),
       either_flag("--undirected", "", directed, false),
       either_flag("--bipartite", "Two sides, left:NAME and right:NAME (or --no-bipartite)",
                   options.bipartite, true),
       either_flag("--no-bipartite", "", options.bipartite, false),
       count_from_flag(options.count_from),
       {"--format", "NAME", "edgelist, adjlist, edge-index or matrix",
        [this](const Value& value) { options.format = format_of(value); }},
       text_flag("--source-column", "COLUMN", "By name, or by position from 1",
                 options.source_column),
       text_flag("--target-column", "COLUMN", "Likewise", options.target_column),
       text_flag("--weight-column", "COLUMN", "Likewise; it implies --weighted",
                 options.weight_column)}};
  for (Flag& flag : layout_flags(options.text)) group.flags.push_back(std::move(flag));
  return group;
}

LoadedData GraphFlags::load(Report& report, std::optional<io::NamedRows> features) const {
  if (weighted == false && !options.weight_column.empty()) {
    throw UsageError("--weight-column has no effect with --unweighted");
  }
  io::GraphOptions settled = options;
  settled.weighted = weighted.value_or(false);
  settled.directed = directed.value_or(false);
  if (is_folder()) {
    if (features) throw UsageError("--features has no effect on a folder, which has its own");
    return load_folder(path, settled, report);
  }
  io::Input input = io::Input::open(path);
  io::NamedEdges edges = io::read_edges(input, settled);
  if (features) io::adopt_nodes(edges, *features);
  return build(std::move(edges), features ? std::move(features->values) : Features(), report);
}

Flag NodeFlags::features_flag() {
  return text_flag("--features", "FILE", "Node features: .npy, .npz, .mtx or a table", features);
}

Flag NodeFlags::labels_flag() {
  return text_flag("--labels", "FILE", "Rows of a node and a label", labels);
}

Flag NodeFlags::split_flag() {
  return text_flag("--split", "FILE", "Rows of a node and train, val or test", split);
}

Flag NodeFlags::node_column_flag() {
  return text_flag("--node-column", "COLUMN", "Where tables of nodes keep the name", node_column);
}

Flag NodeFlags::label_column_flag() {
  return text_flag("--label-column", "COLUMN", "Where --labels keeps the label", label_column);
}

Flag NodeFlags::split_column_flag() {
  return text_flag("--split-column", "COLUMN", "Where --split keeps the part", split_column);
}

void NodeFlags::check_split_column() const {
  if (split.empty() && !split_column.empty()) throw UsageError("--split-column needs --split");
}

std::optional<io::NamedRows> NodeFlags::load_features() const {
  if (features.empty()) return std::nullopt;
  io::NamedRows rows =
      io::read_rows(features, {.text = features_layout,
                               .node_column = node_column,
                               .value_column = features == labels ? label_column : ""});
  say(fmt::format("{}: {} for {}{}", rows.file, io::counted(io::width_of(rows.values), "feature"),
                  io::counted(std::ssize(rows.names), "node"), rows.note));
  return rows;
}

io::NodeValues NodeFlags::read_labels(const io::Names& nodes) const {
  io::Input input = io::Input::open(labels);
  return io::read_labels(input, nodes, {labels_layout, node_column, label_column});
}

io::NodeValues NodeFlags::read_split(const io::Names& nodes) const {
  io::Input input = io::Input::open(split);
  return io::read_split(input, nodes, {split_layout, node_column, split_column});
}

io::NamedRows load_embeddings(const std::string& path, const io::TextOptions& layout) {
  io::NamedRows rows = io::read_rows(path, {layout});
  say(fmt::format("{}: {} of {}{}", rows.file, io::counted(std::ssize(rows.names), "vector"),
                  io::counted(io::width_of(rows.values), "dimension"),
                  rows.positional ? ", named by their rows from 0" : ""));
  return rows;
}

Flag embeddings_flag(std::string names, std::string& path) {
  return text_flag(std::move(names), "FILE", "In any format that embed writes", path);
}

io::Names unembedded_nodes(const io::NodeValues& labels, const io::NamedRows& rows,
                           std::string_view fate) {
  constexpr std::size_t kMostPercent = 10;
  io::Names missing = io::unknown_nodes(labels, rows.names);
  if (missing.empty()) return missing;
  const std::size_t labelled = io::unknown_nodes(labels, {}).size();
  const std::string fact =
      fmt::format("{} has no vector for {} of the {} nodes in {}, such as {}", rows.file,
                  missing.size(), labelled, labels.file, io::shown(missing.back()));
  // Labels that count from 1 miss only one row of an array, and are all on the wrong nodes.
  require(!rows.positional, "{}: it holds no names, so its rows are the nodes {} to {}", fact,
          io::shown(rows.names.front()), io::shown(rows.names.back()));
  require(100 * missing.size() <= kMostPercent * labelled, "{}; its names are such as {}", fact,
          io::shown(rows.names.back()));
  say(fmt::format("{}; they are {}", fact, fate));
  return missing;
}

io::Labels load_labels(const io::NodeValues& rows, const io::Names& nodes) {
  io::Labels labels = io::to_labels(rows, nodes);
  std::vector<std::string> examples;
  for (const std::string& name : labels.classes) {
    if (examples.size() < 5 || &name == &labels.classes.back()) examples.push_back(io::shown(name));
  }
  if (examples.size() < labels.classes.size()) examples.insert(examples.end() - 1, "...");
  say(fmt::format("{}: {} ({}) on {}{}", rows.file,
                  io::counted(std::ssize(labels.classes), "class"), joined(examples),
                  io::counted(labels.labelled_nodes, "node"),
                  labels.several_to_a_node() ? ", some with several" : ""));
  return labels;
}

Split load_split(const io::NodeValues& rows, const io::Names& nodes, const io::Labels& labels) {
  Split split = io::to_split(rows, nodes, labels.of_nodes);
  const std::int64_t unused = std::ssize(rows.rows) - std::ssize(split.train) -
                              std::ssize(split.validation) - std::ssize(split.test);
  say(fmt::format("{}: {} train, {} val, {} test{}", rows.file, split.train.size(),
                  split.validation.size(), split.test.size(),
                  unused == 0 ? ""
                              : fmt::format("; {} left out, as repeated or unlabelled",
                                            io::counted(unused, "row"))));
  return split;
}

}  // namespace hopvec::cli
