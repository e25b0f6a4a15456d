#include "host/io/labels.hpp"

#include <algorithm>
#include <array>

#include "host/graph/csr.hpp"
#include "host/io/entries.hpp"
#include "host/io/node_table.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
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
std::size_t usual_node_column(const Table& table, const Names& nodes, const ValueColumn& kind,
                              const NodeTableOptions& options) {
  const std::size_t first = first_node_column(table);
  const auto named = find_column(table.header(), kind.names);
  if (first < table.first_column()) {
    // Beside the index and the values, one more column may list a node once for each value.
    const std::size_t left = table.first_column();
    const auto values =
        options.value_column.empty() ? named : table.column(options.value_column, kind.flag);
    const std::size_t other = (values ? values == left : kind.first) ? left + 1 : left;
    return node_column_by_content(table, nodes,
                                  table.width() == left + 2 ? std::optional(other) : std::nullopt);
  }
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
    return row.size() > 1 && (has_chosen_column(row, {options.node_column, options.value_column}) ||
                              find_node_column(row) || find_column(row, kind.names));
  };
  const auto is_data = [&](Cells row) {
    return std::ranges::any_of(
               row.first(std::min<std::size_t>(row.size(), 2)),
               [&](const std::string& cell) { return find_name(nodes, cell).has_value(); }) &&
           !row[0].empty() && !(find_node_column(row) && find_column(row, kind.names));
  };
  Table table(input, options.text, {is_header, is_data});
  require(table.next(), "{}: it holds no rows", input.name());
  const NodeColumn node =
      node_column(table, options, [&] { return usual_node_column(table, nodes, kind, options); });
  const std::size_t value = value_column(table, node.place, kind, options);
  require(node.place != value && std::max(node.place, value) < table.width(),
          "{}: expected a node and a {} on each row", input.name(), kind.what);
  // Among words, NA may be North America.
  const bool numbered = table.contents(value).mostly_numbers();
  NodeValues values{.file = input.name(), .note = node.note};
  using Rows = std::vector<NodeValue>;
  const auto read = [&](const Table& row, Rows& part) {
    if (row.size() > row.width()) {
      row.lines().fail("the row has {} fields, but most have {}; give each {} a row of its own",
                       row.size(), row.width(), kind.what);
    }
    std::string name = node.name(row);
    if (row.cell(value).empty() || (numbered && is_missing_number(row.cell(value)))) return;
    part.push_back({std::move(name), node.text(row.cell(value)), row.lines().number()});
  };
  table.read_rest<Rows>(read, [&](Rows& part, std::int64_t shift) {
    for (NodeValue& row : part) row.line += shift;
    append(values.rows, part, table.lines().growth_to_come());
  });
  if (table.header().empty() && !options.text.header && starts_with_header(values.rows, nodes)) {
    values.rows.erase(values.rows.begin());
  }
  return values;
}

/// Each row's node, or kNoNode.
std::vector<NodeId> nodes_of(const NodeValues& values, const Names& nodes) {
  std::vector<NodeId> ids(values.rows.size());
  for_each_item(std::ssize(ids), [&](std::int64_t row) {
    ids[row] = find_name(nodes, values.rows[row].node).value_or(kNoNode);
  });
  return ids;
}

[[noreturn]] void fail_unknown(const NodeValue& row, const Names& nodes, const NodeValues& of) {
  fail("{}, {} {}: {} is not one of the {}, which have names such as {}", of.file, of.unit,
       row.line, shown(row.node), counted(std::ssize(nodes), "node"), shown(nodes.back()));
}

}  // namespace

std::vector<NodeId> Split::*part_named(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "train" || word == "training") return &Split::train;
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") {
    return &Split::validation;
  }
  return word == "test" || word == "testing" ? &Split::test : nullptr;
}

NodeValues read_labels(Input& input, const Names& nodes, const NodeTableOptions& options) {
  return read_values(input, nodes, {"label", kLabelNames, "--label-column"}, options);
}

NodeValues read_split(Input& input, const Names& nodes, const NodeTableOptions& options) {
  return read_values(input, nodes, {"part", kSplitNames, "--split-column"}, options);
}

Names unknown_nodes(const NodeValues& values, const Names& nodes) {
  NameCollector unknown;
  const std::vector<NodeId> ids = nodes_of(values, nodes);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] == kNoNode) unknown.key(values.rows[row].node);
  }
  return unknown.finish();
}

Subgraphs to_subgraphs(const NodeValues& members, const Names& nodes) {
  const Labels sets = to_labels(members, nodes);
  return {sets.classes, transpose(sets.of_nodes.view())};
}

Subgraphs read_subgraphs(Input& input, const Names& nodes, const TextOptions& text) {
  return to_subgraphs(
      read_values(input, nodes, {"subgraph", kSubgraphNames, "a header named subgraph", true},
                  {text}),
      nodes);
}

Labels to_labels(const NodeValues& labels, const Names& nodes) {
  require(!labels.rows.empty(), "{}: it holds no labels", labels.file);
  NameCollector classes;
  const std::size_t count = labels.rows.size();
  Entries pairs{.rows = std::ssize(nodes),
                .row = nodes_of(labels, nodes),
                .col = std::vector<NodeId>(count),
                .values = std::vector<float>(count, 1)};
  for (std::size_t row = 0; row < count; ++row) {
    if (pairs.row[row] == kNoNode) fail_unknown(labels.rows[row], nodes, labels);
    pairs.col[row] = classes.key(labels.rows[row].value);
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
  struct Choice {
    const NodeValue* row = nullptr;
    std::vector<NodeId> Split::*part = nullptr;
  };
  std::vector<Choice> choices;
  resize_on_threads(choices, nodes.size());
  const std::vector<NodeId> ids = nodes_of(split, nodes);
  for (std::size_t at = 0; at < ids.size(); ++at) {
    const NodeValue& row = split.rows[at];
    const auto part = part_named(row.value);
    if (part == nullptr) {
      fail("{}, {} {}: expected train, val or test, but found {}", split.file, split.unit, row.line,
           shown(row.value));
    }
    if (ids[at] == kNoNode) fail_unknown(row, nodes, split);
    Choice& earlier = choices[ids[at]];
    if (earlier.row != nullptr && earlier.part != part) {
      fail("{0}, {1} {2}: the node {3} is in {4} here, but in {5} on {1} {6}", split.file,
           split.unit, row.line, shown(row.node), row.value, earlier.row->value, earlier.row->line);
    }
    earlier = {&row, part};
  }
  Split result;
  const CsrView view = labels.view();
  for (NodeId node = 0; node < view.rows; ++node) {
    if (choices[node].row == nullptr || row_length(view, node) == 0) continue;
    (result.*choices[node].part).push_back(node);
  }
  require(!result.train.empty(), "{}: no labelled node is in train", split.file);
  return result;
}

}  // namespace hopvec::io
