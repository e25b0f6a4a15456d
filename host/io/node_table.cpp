#include "host/io/node_table.hpp"

#include <array>
#include <set>
#include <vector>

#include "host/io/name_table.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// How a column's first cells fit the nodes.
struct Fit {
  std::size_t column = 0;
  std::int64_t nodes = 0;
  bool repeats = false;
  bool same_as_index = true;
};

Fit fit_of(const Table& table, std::size_t column, const Names& nodes, bool may_repeat) {
  Fit fit{column};
  std::set<std::string_view> seen;
  for (const SampleRow& row : table.sample()) {
    if (row.marked || row.fields == table.header()) continue;
    if (column >= row.fields.size() || row.fields[column].empty()) return {column};
    const std::string& cell = row.fields[column];
    fit.repeats = !seen.insert(cell).second || fit.repeats;
    if (fit.repeats && !may_repeat) return {column};
    fit.same_as_index = fit.same_as_index && cell == row.fields[table.first_column() - 1];
    fit.nodes += find_name(nodes, cell) ? 1 : 0;
  }
  return fit;
}

/// pandas heads the columns of an array 0, 1, 2 and so on.
bool counts_columns(Cells row) {
  if (row.size() < 3 || is_number(row[0])) return false;
  for (std::size_t column = 1; column < row.size(); ++column) {
    if (row[column] != std::to_string(column - 1)) return false;
  }
  return true;
}

}  // namespace

bool is_row_header(Cells row, const NodeTableOptions& options) {
  if (has_chosen_column(row, {options.node_column, options.value_column})) return true;
  if (row.size() > 4 && counts_columns(row)) return true;
  if (row.size() < 2 || !find_node_column(row)) return false;
  return counts_columns(row.last(row.size() - (row[0].empty() ? 1 : 0))) ||
         std::ranges::none_of(row, is_number);
}

bool holds_answers(const Table& table, std::size_t column, const NodeTableOptions& options) {
  if (!options.value_column.empty() &&
      column == table.column(options.value_column, "--label-column")) {
    return true;
  }
  return !table.header().empty() && names_answers(table.header()[column]);
}

bool names_answers(std::string_view column_name) {
  const std::string key = column_key(column_name);
  return key == "label" || key == "labels" || key == "class" || key == "split";
}

std::optional<std::size_t> find_node_column(Cells header) {
  constexpr std::array<std::string_view, 7> kNames = {"node",     "nodeid", "id",  "nodename",
                                                      "vertexid", "vertex", "name"};
  return find_column(header, kNames);
}

std::size_t first_node_column(const Table& table) {
  const std::size_t first = table.first_column();
  return first > 0 && !table.cell(first - 1).empty() ? first - 1 : first;
}

std::size_t node_column_by_content(const Table& table, const Names& nodes,
                                   std::optional<std::size_t> may_repeat) {
  const std::size_t index = first_node_column(table);
  if (index == table.first_column() || table.header().empty()) return index;
  const auto headed_id = [&](std::size_t column) {
    return column_key(table.header()[column]).ends_with("id");
  };
  const std::int64_t in_index = fit_of(table, index, nodes, true).nodes;
  std::vector<Fit> rivals;
  for (std::size_t column = table.first_column(); column < table.width(); ++column) {
    // Looking up every cell of a wide table of measurements would take long.
    if (table.contents(column).fractions > 0 && column > table.first_column()) continue;
    const Fit fit = fit_of(table, column, nodes, column == may_repeat);
    if (fit.nodes == 0) continue;
    if (headed_id(column) || 2 * fit.nodes >= in_index) rivals.push_back(fit);
  }
  if (rivals.empty()) return index;
  const Fit& rival = rivals[0];
  const bool leads = rival.column == table.first_column() && rival.nodes >= in_index;
  const bool is_clear = rival.same_as_index || rival.nodes > 2 * in_index ||
                        (!rival.repeats && (leads || headed_id(rival.column)));
  require(rivals.size() == 1 && is_clear,
          "{}: {} or {} could name the nodes; choose one with --node-column", table.lines().name(),
          table.describe(rival.column),
          rivals.size() > 1 ? table.describe(rivals[1].column)
                            : fmt::format("the index in column {}", index + 1));
  return rival.column;
}

NodeColumn node_column(const Table& table, const NodeTableOptions& options,
                       const std::function<std::size_t()>& otherwise) {
  const std::optional<std::size_t> named = options.node_column.empty()
                                               ? find_node_column(table.header())
                                               : table.column(options.node_column, "--node-column");
  const std::size_t place = named ? *named : otherwise();
  if (table.header().empty()) return {place};
  return {place, table.header()[0] == kCsvNodeColumn,
          fmt::format("; nodes from {}{}", place < table.first_column() ? "the index in " : "",
                      table.describe(place))};
}

std::string NodeColumn::text(std::string_view cell) const {
  return std::string(escaped ? unescape_formula(cell) : cell);
}

}  // namespace hopvec::io
