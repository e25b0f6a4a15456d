// The flags that say how to read the tables beside a graph: --labels-header and the like.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "host/cli/flags.hpp"
#include "host/io/labels.hpp"

namespace hopvec::cli {

struct TableFile {
  std::string flag;  ///< The one that names the file, such as "--labels".
  io::TextOptions& layout;
  const std::string* path;  ///< Null if the command cannot run without it.
};

/// It must come after the groups that name the files. Errors recommend a table's flags only once
/// they have been made here.
FlagGroup layout_group(std::initializer_list<TableFile> tables);

/// For --count-from 1: renames the vectors of the nodes 0 to n-1 as 1 to n.
void count_rows_from(std::optional<int> first, io::NamedRows& rows);
/// Throws Error if no flag was given, and the labels run to n beside vectors for 0 to n-1.
void check_same_origin(std::optional<int> first, const io::NamedRows& rows,
                       const io::NodeValues& labels);

}  // namespace hopvec::cli
