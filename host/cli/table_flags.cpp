#include "host/cli/table_flags.hpp"

#include <algorithm>

#include "host/runtime/require.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {
namespace {

bool counts_from(int first, const io::Names& names) {
  return !names.empty() && names.front() == std::to_string(first) &&
         names.back() == std::to_string(first + names.size() - 1);
}

}  // namespace

FlagGroup layout_group(std::initializer_list<TableFile> tables) {
  FlagGroup group{
      "Reading a table (each also has -no-header, -comments, -no-comments, -delimiter and "
      "-no-quotes)"};
  for (const TableFile& table : tables) {
    table.layout.flag_prefix = table.flag + '-';
    for (Flag flag : settings::layout_flags(table.layout)) {
      flag.help = flag.names == "--header" ? table.flag + " has a header" : "";
      flag.names.replace(0, 2, table.layout.flag_prefix);
      flag.set = [table, set = std::move(flag.set)](const Value& value) {
        if (table.path != nullptr && table.path->empty())
          throw UsageError(value.flag + " needs " + table.flag);
        set(value);
      };
      group.flags.push_back(std::move(flag));
    }
  }
  return group;
}

void count_rows_from(std::optional<int> first, io::NamedRows& rows) {
  if (!first || counts_from(*first, rows.names)) return;
  require(counts_from(0, rows.names),
          "{}: --count-from is for vectors of the nodes 0 to n-1, and these have other names",
          rows.file);
  rows.names = io::positional_names(std::ssize(rows.names), *first);
}

void check_same_origin(std::optional<int> first, const io::NamedRows& rows,
                       const io::NodeValues& labels) {
  const auto has = [&](std::size_t node) {
    return std::ranges::count(labels.rows, std::to_string(node), &io::NodeValue::node) > 0;
  };
  const std::size_t count = rows.names.size();
  require(
      first || !counts_from(0, rows.names) || has(0) || !has(count),
      "{} has the node {} and no node 0, but the rows of {} are the nodes \"0\" to \"{}\"; pass "
      "--count-from 1 if the labels count those rows from 1, or else --count-from 0",
      labels.file, count, rows.file, count - 1);
}

}  // namespace hopvec::cli
