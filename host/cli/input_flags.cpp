#include "host/cli/input_flags.hpp"

#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"

namespace hopvec::cli {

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

}  // namespace hopvec::cli
