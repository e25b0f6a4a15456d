// The flags that name a table and say how to read it: --labels, --labels-header and the like.
#pragma once

#include <initializer_list>
#include <string>

#include "host/cli/flags.hpp"
#include "host/io/sample.hpp"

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

}  // namespace hopvec::cli
