// The flags that name input files and say how to read them.
#pragma once

#include <string>

#include "host/cli/command.hpp"
#include "host/cli/table_flags.hpp"
#include "host/io/graph.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {

using LoadedData = io::NamedGraph;

struct GraphFlags : settings::ReadingFlags {
  std::string path;

  Flag input_flag();
  /// A folder holds many graphs, with their features and labels.
  [[nodiscard]] bool is_folder() const;
  /// Says what was read. The nodes are those of the features, if there are any.
  LoadedData load(Report& report, const io::RowReader& read_features = {}) const;
};

}  // namespace hopvec::cli
