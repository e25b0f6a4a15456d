// The flags that name input files and say how to read them.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "hopvec/ops/aggregate.hpp"
#include "host/io/graph.hpp"
#include "host/jobs/command.hpp"
#include "host/jobs/given.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::jobs {

class RunFlags;

/// For a file, or for what a program gives in its place.
Flag input_flag(std::string names, std::string help, std::string& path, const Given*& given);

struct TableFile {
  std::string name;  ///< Of the flag that gives its path, such as "--labels".
  std::string help;
  std::string path = {};
  io::TextOptions layout = {};
  const Given* given = nullptr;  ///< In place of the file, which `path` then only names.

  Flag flag(const char* aliases = "") { return input_flag(name + aliases, help, path, given); }
  [[nodiscard]] bool empty() const { return path.empty(); }
};

/// It must come after the groups that name the files. Errors recommend a table's flags only once
/// they have been made here.
FlagGroup layout_group(std::initializer_list<TableFile*> tables);

using LoadedData = io::NamedGraph;

struct GraphFlags : ReadingFlags {
  std::string path;
  const Given* given = nullptr;

  Flag input_flag();
  /// A folder holds many graphs, with their features and labels.
  [[nodiscard]] bool is_folder() const;
  /// Says what was read. The nodes are those of the features, if there are any.
  LoadedData load(Report& report, const RunFlags& run,
                  const io::RowReader& read_features = {}) const;
  /// The edges as they are listed, with their lines.
  [[nodiscard]] io::NamedEdges list() const;
};

/// The flags that turn results for nodes into results for sets of them.
struct SubgraphFlags {
  TableFile file{"--subgraphs", "Rows of a subgraph and one of its nodes"};
  std::optional<Reduce> readout;

  Flag readout_flag();
  /// Reads the file, if there is one, in place of a folder's graphs.
  void load(LoadedData& loaded) const;
};

}  // namespace hopvec::jobs
