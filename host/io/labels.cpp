#include "host/io/labels.hpp"

#include <algorithm>
#include <array>

#include "host/graph/csr.hpp"
#include "host/io/csv_name.hpp"
#include "host/io/entries.hpp"
#include "host/io/row_text.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

struct ValueColumn {
  const char* what;
  std::span<const std::string_view> names;
  std::string_view flag;
  bool first = false;  ///< It comes before the node.
};

constexpr std::array<std::string_view, 10> kLabelNames = {
    "label",     "labels",  "class",           "category", "group",
    "community", "cluster", "modularityclass", "target",   "y"};
constexpr std::array<std::string_view, 5> kSplitNames = {"split", "set", "subset", "part",
                                                         "partition"};
constexpr std::array<std::string_view, 6> kSubgraphNames = {"subgraph", "graph",     "set",
                                                            "group",    "community", "cluster"};

/// The first of the columns, unless its name or the kind of table says that it holds the values.
std::size_t usual_node_column(const Table& table, const ValueColumn& kind) {
  const std::size_t first = first_node_column(table);
  const auto named = find_column(table.header(), kind.names);
  const bool values_first = named ? named == first : kind.first;
  return table.width() == first + 2 && values_first ? first + 1 : first;
}

std::size_t value_column(const Table& table, std::size_t node, const ValueColumn& kind,
                         const NodeTableOptions& options) {
  if (!options.value_column.empty()) return table.column(options.value_column, kind.flag);
  const std::size_t first = std::min(node, table.first_column());
  if (table.width() <= first + 2) return node == first ? first + 1 : first;
  // Gephi's "Label" is a caption, so it does not outrank a second well-known name.
  std::vector<std::size_t> known;
  for (const std::string_view& name : kind.names) {
    if (const auto column = find_column(table.header(), {&name, 1})) known.push_back(*column);
  }
  require(known.size() == 1,
          "{}: cannot tell which of the {} columns holds the {}; choose one with {}, or give each "
          "pair of a node and a {} a row of its own",
          table.lines().name(), table.width(), kind.what, kind.flag, kind.what);
  return known[0];
}

/// A header of unknown words names no node, and no other row has its value.
bool starts_with_header(const std::vector<NodeValue>& rows, const Names& nodes) {
  return rows.size() > 1 && !find_name(nodes, rows[0].node) && !is_number(rows[0].node) &&
         !is_number(rows[0].value) &&
         std::ranges::count(rows, rows[0].value, &NodeValue::value) == 1;
}

NodeValues read_values(Input& input, const Names& nodes, const ValueColumn& kind,
                       const NodeTableOptions& options) {
  const auto is_header = [&](Cells row) {
    const auto is_chosen = [&](const std::string& cell) {
      return names_column(cell, options.node_column) || names_column(cell, options.value_column);
    };
    return row.size() > 1 && (std::ranges::any_of(row, is_chosen) || find_node_column(row) ||
                              find_column(row, kind.names));
  };
  const auto is_data = [&](Cells row) {
    return std::ranges::any_of(
               row.first(std::min<std::size_t>(row.size(), 2)),
               [&](const std::string& cell) { return find_name(nodes, cell).has_value(); }) &&
           !row[0].empty() && !(find_node_column(row) && find_column(row, kind.names));
  };
  Table table(input, options.text, {is_header, is_data});
  require(table.next(), "{}: it holds no rows", input.name());
  const std::size_t node = node_column(table, options, usual_node_column(table, kind));
  const std::size_t value = value_column(table, node, kind, options);
  require(node != value && std::max(node, value) < table.width(),
          "{}: expected a node and a {} on each row", input.name(), kind.what);
  const bool escaped = !table.header().empty() && table.header()[0] == kCsvNodeColumn;
  const auto text = [&](std::string_view cell) {
    return std::string(escaped ? unescape_formula(cell) : cell);
  };
  // Among words, NA may be North America.
  const bool numbered = table.contents(value).mostly_numbers();
  NodeValues values{input.name()};
  do {
    if (table.size() > table.width()) {
      table.lines().fail("the row has {} fields, but most have {}; give each {} a row of its own",
                         table.size(), table.width(), kind.what);
    }
    const std::string_view name = table.name(node, "node");
    if (table.cell(value).empty() || (numbered && is_missing_number(table.cell(value)))) continue;
    values.rows.push_back({text(name), text(table.cell(value)), table.lines().number()});
  } while (table.next());
  if (table.header().empty() && !options.text.header && starts_with_header(values.rows, nodes)) {
    values.rows.erase(values.rows.begin());
  }
  return values;
}

NodeId node_of(const NodeValue& row, const Names& nodes, const std::string& file) {
  if (const auto node = find_name(nodes, row.node)) return *node;
  fail("{}, line {}: {} is not one of the {}, which have names such as {}", file, row.line,
       shown(row.node), counted(std::ssize(nodes), "node"), shown(nodes.back()));
}

std::vector<NodeId> Split::*part_of(const NodeValue& row, const std::string& file) {
  const std::string word = lower_case(row.value);
  if (word == "train" || word == "training") return &Split::train;
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") {
    return &Split::validation;
  }
  if (word == "test" || word == "testing") return &Split::test;
  fail("{}, line {}: expected train, val or test, but found {}", file, row.line, shown(row.value));
}

}  // namespace

NodeValues read_labels(Input& input, const Names& nodes, const NodeTableOptions& options) {
  return read_values(input, nodes, {"label", kLabelNames, "--label-column"}, options);
}

NodeValues read_split(Input& input, const Names& nodes, const NodeTableOptions& options) {
  return read_values(input, nodes, {"part", kSplitNames, "--split-column"}, options);
}

Names unknown_nodes(const NodeValues& values, const Names& nodes) {
  NameCollector unknown;
  for (const NodeValue& row : values.rows) {
    if (!find_name(nodes, row.node)) unknown.key(row.node);
  }
  return unknown.finish();
}

Subgraphs read_subgraphs(Input& input, const Names& nodes) {
  const Labels sets = to_labels(
      read_values(input, nodes, {"subgraph", kSubgraphNames, "a header named subgraph", true}, {}),
      nodes);
  return {sets.classes, transpose(sets.of_nodes.view())};
}

Labels to_labels(const NodeValues& labels, const Names& nodes) {
  require(!labels.rows.empty(), "{}: it holds no labels", labels.file);
  NameCollector classes;
  Entries pairs{std::ssize(nodes)};
  for (const NodeValue& row : labels.rows) {
    pairs.add(node_of(row, nodes, labels.file), classes.key(row.value), 1);
  }
  Labels result{classes.finish()};
  classes.keys_to_ids(pairs.col);
  pairs.cols = std::ssize(result.classes);
  result.of_nodes = to_csr(std::move(pairs));
  result.of_nodes.weights.clear();
  const CsrView view = result.of_nodes.view();
  for (std::int64_t node = 0; node < view.rows; ++node) {
    result.labelled_nodes += row_length(view, node) > 0;
  }
  return result;
}

Split to_split(const NodeValues& split, const Names& nodes, const Csr& labels) {
  std::vector<const NodeValue*> row_of(nodes.size());
  for (const NodeValue& row : split.rows) {
    const auto part = part_of(row, split.file);
    const NodeValue*& earlier = row_of[node_of(row, nodes, split.file)];
    if (earlier != nullptr && part_of(*earlier, split.file) != part) {
      fail("{}, line {}: the node {} is in {} here, but in {} on line {}", split.file, row.line,
           shown(row.node), row.value, earlier->value, earlier->line);
    }
    earlier = &row;
  }
  Split result;
  const CsrView view = labels.view();
  for (NodeId node = 0; node < view.rows; ++node) {
    if (row_of[node] == nullptr || row_length(view, node) == 0) continue;
    (result.*part_of(*row_of[node], split.file)).push_back(node);
  }
  require(!result.train.empty(), "{}: no labelled node is in train", split.file);
  return result;
}

}  // namespace hopvec::io
