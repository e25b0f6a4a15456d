// The flags that name input files and say how to read them.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "hopvec/ops/aggregate.hpp"
#include "host/cli/command.hpp"
#include "host/io/graph.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {

struct TableFile {
  std::string name;  ///< Of the flag that gives its path, such as "--labels".
  std::string help;
  std::string path = {};
  io::TextOptions layout = {};

  Flag flag(const char* aliases = "") { return text_flag(name + aliases, "FILE", help, path); }
  [[nodiscard]] bool empty() const { return path.empty(); }
};

/// It must come after the groups that name the files. Errors recommend a table's flags only once
/// they have been made here.
FlagGroup layout_group(std::initializer_list<TableFile*> tables);

using LoadedData = io::NamedGraph;

struct GraphFlags : ReadingFlags {
  std::string path;

  Flag input_flag();
  /// A folder holds many graphs, with their features and labels.
  [[nodiscard]] bool is_folder() const;
  /// Says what was read. The nodes are those of the features, if there are any.
  LoadedData load(Report& report, const io::RowReader& read_features = {}) const;
};

/// The flags that turn results for nodes into results for sets of them.
struct SubgraphFlags {
  TableFile file{"--subgraphs", "Rows of a subgraph and one of its nodes"};
  std::optional<Reduce> readout;

  Flag readout_flag();
  /// Reads the file, if there is one, in place of a folder's graphs.
  void load(LoadedData& loaded) const;
};

}  // namespace hopvec::cli
