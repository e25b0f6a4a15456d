#include "host/cli/table_flags.hpp"

#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {

FlagGroup layout_group(std::initializer_list<TableFile*> tables) {
  FlagGroup group{
      "Reading a table (each also has -no-header, -comments, -no-comments, -delimiter and "
      "-no-quotes)"};
  for (TableFile* table : tables) {
    table->layout.flag_prefix = table->name + '-';
    for (Flag flag : settings::layout_flags(table->layout)) {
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

}  // namespace hopvec::cli
