#include "host/jobs/input_flags.hpp"

#include <fmt/core.h>

#include "host/graph/csr.hpp"
#include "host/io/edge_text.hpp"
#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/jobs/run_flags.hpp"

namespace hopvec::jobs {
namespace {

LoadedData given_graph(const GraphFlags& flags, const RunFlags& run,
                       const io::RowReader& read_features) {
  const io::GraphOptions options = flags.settled();
  if (const auto* frame = std::get_if<io::Frame>(flags.given)) {
    return io::build_graph(io::frame_edges(*frame, options, flags.weighted), read_features);
  }
  auto [arrays, names] = std::get<GivenEdges>(*flags.given);
  require(!options.typed, "{}: this method needs a table of heads, relations and tails",
          flags.path);
  arrays.directed = options.directed;
  if (flags.weighted == false) arrays.weights = {};
  const bool on_host =
      std::visit([](auto ends) { return ends.device == Device{}; }, arrays.sources);
  Context context = on_host ? Context() : run.context();
  if (names.empty()) names = io::positional_names(arrays.nodes);
  return io::build_graph({flags.path, {arrays.nodes}, std::move(names), true}, read_features,
                         io::MadeGraph{Graph(context, arrays), size_of(arrays.sources)});
}

io::NamedEdges listed_edges(const GraphFlags& flags) {
  io::GraphOptions options = flags.settled();
  options.keeps_lines = true;
  if (flags.given == nullptr) {
    io::Input input = io::Input::open(flags.path);
    return io::read_edges(input, options);
  }
  if (const auto* frame = std::get_if<io::Frame>(flags.given))
    return io::frame_edges(*frame, options, flags.weighted);
  const auto& [arrays, names] = std::get<GivenEdges>(*flags.given);
  const auto listed = [](const IndexSpan& ends) {
    return std::visit([](auto all) { return std::vector<NodeId>(all.data, all.data + all.size); },
                      ends);
  };
  return io::settled_edges({flags.path,
                            {arrays.nodes, listed(arrays.sources), listed(arrays.targets)},
                            names.empty() ? io::positional_names(arrays.nodes) : names},
                           options);
}

}  // namespace

Flag input_flag(std::string names, std::string help, std::string& path, const Given*& given) {
  Flag flag = text_flag(std::move(names), "FILE", std::move(help), path);
  flag.set = [&given, set = std::move(flag.set)](const Value& value) {
    set(value);
    given = value.data.has_value() ? std::any_cast<const Given*>(value.data) : nullptr;
  };
  return flag;
}

FlagGroup layout_group(std::initializer_list<TableFile*> tables) {
  FlagGroup group{
      "Reading a table (each also has -no-header, -comments, -no-comments, -delimiter and "
      "-no-quotes)"};
  for (TableFile* table : tables) {
    table->layout.flag_prefix = table->name + '-';
    for (Flag flag : layout_flags(table->layout)) {
      flag.help = flag.names == "--header" ? table->name + " has a header" : "";
      flag.names.replace(0, 2, table->layout.flag_prefix);
      flag.set = [table, set = std::move(flag.set)](const Value& value) {
        if (table->empty()) throw UsageError(value.flag + " needs " + table->name);
        set(value);
      };
      group.flags.push_back(std::move(flag));
    }
  }
  return group;
}

bool GraphFlags::is_folder() const {
  std::error_code ignored;
  return given == nullptr && std::filesystem::is_directory(path, ignored);
}

Flag GraphFlags::input_flag() {
  return required(jobs::input_flag("--input", "The graph; - is standard input", path, given));
}

LoadedData GraphFlags::load(Report& report, const RunFlags& run,
                            const io::RowReader& read_features) const {
  const io::GraphOptions how = settled();
  const bool folder = is_folder();
  if (folder && read_features) {
    throw UsageError("--features has no effect on a folder, which has its own");
  }
  if (folder && (how.weighted || how.format != io::GraphFormat::Auto || how.text.delimiter ||
                 how.text.header || how.bipartite == true || how.count_from ||
                 how.chooses_columns() || how.typed)) {
    throw UsageError("weights, sides, columns and layouts cannot be chosen in a folder of graphs");
  }
  LoadedData loaded = given != nullptr ? given_graph(*this, run, read_features)
                      : folder         ? io::read_tu_folder(path, how.directed)
                                       : io::read_graph(path, how, read_features);
  const Dataset& data = loaded.data;
  say(loaded.summary);
  if (Kept* kept = frontend().kept())
    kept->notes.insert(kept->notes.begin(), loaded.notes.begin(), loaded.notes.end());
  report.add_detail("nodes", data.graph.nodes());
  report.add_detail(
      "edges", how.typed ? std::ssize(data.triples.heads) - loaded.duplicates : data.graph.edges());
  if (how.typed) report.add_detail("relations", std::ssize(loaded.relation_names));
  if (folder) {
    say(fmt::format("{}: {}, with {} for each node", path,
                    io::counted(data.subgraphs.rows, "graph"),
                    io::counted(io::width_of(data.features), "feature")));
    report.add_detail("graphs", data.subgraphs.rows);
  }
  return loaded;
}

io::NamedEdges GraphFlags::list() const {
  io::NamedEdges edges = listed_edges(*this);
  std::string summary = edges.file + ": " + io::counted(std::ssize(edges.list.sources), "row");
  for (const std::string& note : edges.notes) summary += "; " + note;
  say(summary);
  return edges;
}

Flag SubgraphFlags::readout_flag() {
  return choice_flag<Reduce>("--readout", "Pool a subgraph's nodes by sum, mean or max", readout,
                             {"sum", "mean", "max"});
}

void SubgraphFlags::load(LoadedData& loaded) const {
  if (file.empty()) {
    if (readout && loaded.subgraph_names.empty()) throw UsageError("--readout needs --subgraphs");
    return;
  }
  const auto from_file = [&] {
    io::Input input = io::Input::open(file.path);
    return io::read_subgraphs(input, loaded.names, file.layout);
  };
  io::Subgraphs read =
      file.given == nullptr
          ? from_file()
          : io::to_subgraphs(io::frame_values(std::get<io::Frame>(*file.given)), loaded.names);
  io::check_origin(loaded.origin_in_doubt, file.path, read.nodes.indices,
                   [&](NodeId node) { return std::string_view(loaded.names[node]); });
  say(fmt::format("{}: {} with {} in all", file.path, io::counted(read.nodes.rows, "subgraph"),
                  io::counted(std::ssize(read.nodes.indices), "node")));
  loaded.data.subgraphs = std::move(read.nodes);
  loaded.subgraph_names = std::move(read.names);
  loaded.graph_labels.reset();
}

}  // namespace hopvec::jobs
