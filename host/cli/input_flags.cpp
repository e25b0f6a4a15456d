#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"

namespace hopvec::cli {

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
  return std::filesystem::is_directory(path, ignored);
}

Flag GraphFlags::input_flag() {
  return required(text_flag("--input", "FILE", "The graph; - is standard input", path));
}

LoadedData GraphFlags::load(Report& report, const io::RowReader& read_features) const {
  const io::GraphOptions given = settled();
  const bool folder = is_folder();
  if (folder && read_features) {
    throw UsageError("--features has no effect on a folder, which has its own");
  }
  if (folder && (given.weighted || given.format != io::GraphFormat::Auto || given.text.delimiter ||
                 given.text.header || given.bipartite == true || given.count_from ||
                 given.chooses_columns())) {
    throw UsageError("weights, sides, columns and layouts cannot be chosen in a folder of graphs");
  }
  LoadedData loaded = folder ? io::read_tu_folder(path, given.directed)
                             : io::read_graph(path, given, read_features);
  const Dataset& data = loaded.data;
  say(loaded.summary);
  report.add_detail("nodes", data.graph.nodes());
  report.add_detail("edges", data.graph.edges());
  if (folder) {
    say(fmt::format("{}: {}, with {} for each node", path,
                    io::counted(data.subgraphs.rows, "graph"),
                    io::counted(io::width_of(data.features), "feature")));
    report.add_detail("graphs", data.subgraphs.rows);
  }
  return loaded;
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
  io::Input input = io::Input::open(file.path);
  io::Subgraphs read = io::read_subgraphs(input, loaded.names, file.layout);
  io::check_origin(loaded.origin_in_doubt, input.name(), read.nodes.indices,
                   [&](NodeId node) { return std::string_view(loaded.names[node]); });
  say(fmt::format("{}: {} with {} in all", input.name(), io::counted(read.nodes.rows, "subgraph"),
                  io::counted(std::ssize(read.nodes.indices), "node")));
  loaded.data.subgraphs = std::move(read.nodes);
  loaded.subgraph_names = std::move(read.names);
  loaded.graph_labels.reset();
}

}  // namespace hopvec::cli
