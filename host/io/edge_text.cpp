#include "host/io/edge_text.hpp"

#include <algorithm>
#include <array>

#include "host/io/append.hpp"
#include "host/io/table.hpp"
#include "host/io/text.hpp"
#include "host/io/underflow.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using Keys = std::array<std::string_view, 2>;
constexpr std::array<Keys, 14> kEndNames = {{{"source", "target"},
                                             {"src", "dst"},
                                             {"from", "to"},
                                             {"node1", "node2"},
                                             {"id1", "id2"},
                                             {"startid", "endid"},
                                             {"source", "destination"},
                                             {"src", "dest"},
                                             {"sourceid", "targetid"},
                                             {"srcid", "dstid"},
                                             {"fromid", "toid"},
                                             {"sourcenode", "targetnode"},
                                             {"fromnode", "tonode"},
                                             {"fromnodeid", "tonodeid"}}};
constexpr Keys kWeightNames = {"weight", "weights"};
constexpr std::array<std::string_view, 5> kRowNumberNames = {"id", "index", "edge", "edgeid",
                                                             "row"};
constexpr std::string_view kColumnFlags = "--source-column and --target-column";

struct Columns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight = {};
};

std::optional<Columns> well_known_columns(Cells header) {
  for (const Keys& keys : kEndNames) {
    const auto source = find_column(header, std::span(keys).first(1));
    const auto target = find_column(header, std::span(keys).last(1));
    if (source && target) return Columns{*source, *target};
  }
  return std::nullopt;
}

bool is_edge_header(Cells row, const GraphOptions& options) {
  for (const std::string* choice :
       {&options.source_column, &options.target_column, &options.weight_column}) {
    const auto is_chosen = [&](const std::string& cell) { return names_column(cell, *choice); };
    if (std::ranges::any_of(row, is_chosen)) return true;
  }
  return well_known_columns(row).has_value();
}

/// Whether anything suggests that the first two of several columns are not an edge's ends.
bool leading_columns_are_doubtful(const Table& table) {
  constexpr std::size_t kKonectWidth = 4;
  const std::size_t first = table.first_column();
  const Cells header = table.header();
  const ColumnSample source = table.contents(first);
  const ColumnSample target = table.contents(first + 1);
  const auto is_measure = [](ColumnSample column) {
    return column.all_numbers() && column.fractions > 0;
  };
  if (table.width() > first + kKonectWidth || is_measure(source) || is_measure(target)) return true;
  if (header.empty()) {
    return !(source.all_numbers() && target.all_numbers()) &&
           !table.contents(first + 2).mostly_numbers();
  }
  const auto weight = find_column(header, kWeightNames);
  return find_column(header, kRowNumberNames) == first || weight == first || weight == first + 1;
}

Columns leading_columns(const Table& table) {
  const std::size_t first = table.first_column();
  // Names in an unnamed first column head the rows of an adjacency matrix.
  const bool doubtful = (first > 0 && table.contents(0).texts > 0) ||
                        (table.width() > first + 2 && leading_columns_are_doubtful(table));
  require(!doubtful,
          "{}: cannot tell which of the {} columns hold an edge's ends; choose them with {}, or "
          "pass --delimiter if names were split or --format adjlist for an adjacency list",
          table.lines().name(), table.width(), kColumnFlags);
  return {first, first + 1};
}

Columns end_columns(const Table& table, const GraphOptions& options) {
  if (options.source_column.empty() && options.target_column.empty()) {
    const auto known = well_known_columns(table.header());
    return known ? *known : leading_columns(table);
  }
  Columns columns = well_known_columns(table.header())
                        .value_or(Columns{table.first_column(), table.first_column() + 1});
  if (!options.source_column.empty()) {
    columns.source = table.column(options.source_column, "--source-column");
  }
  if (!options.target_column.empty()) {
    columns.target = table.column(options.target_column, "--target-column");
  }
  return columns;
}

std::optional<std::size_t> weight_column(const Table& table, Columns ends,
                                         const GraphOptions& options) {
  if (!options.weight_column.empty()) return table.column(options.weight_column, "--weight-column");
  if (const auto named = find_column(table.header(), kWeightNames)) return named;
  // KONECT's weights are followed by times; a header's other columns could be anything.
  const std::size_t next = table.first_column() + 2;
  const bool ends_lead = std::max(ends.source, ends.target) + 1 == next;
  if (ends_lead && (table.header().empty() ? table.width() > next : table.width() == next + 1)) {
    return next;
  }
  return std::nullopt;
}

Columns choose_columns(const Table& table, const GraphOptions& options, NamedEdges& edges) {
  Columns columns = end_columns(table, options);
  const auto weight = weight_column(table, columns, options);
  if (!table.header().empty()) {
    edges.notes.push_back(fmt::format("header on line {}, edges from {} to {}", table.header_line(),
                                      table.describe(columns.source),
                                      table.describe(columns.target)));
  }
  if (table.header().empty() && table.header_line() > 0) {
    edges.notes.push_back(fmt::format("title on line {}", table.header_line()));
  }
  if (options.weighted) {
    require(weight.has_value(),
            "{}: --weighted finds no column of weights; choose one with --weight-column",
            edges.file);
    columns.weight = weight;
    edges.notes.push_back("weights from " + table.describe(*weight));
  } else if (weight && table.contents(*weight).mostly_numbers()) {
    edges.notes.push_back(table.describe(*weight) + " unused (--weighted reads it as weights)");
  }
  require(columns.source != columns.target && columns.weight != columns.source &&
              columns.weight != columns.target,
          "{}: the source, target and weight need a column each; see {}", edges.file, kColumnFlags);
  return columns;
}

/// A row of another width means that a name was split, or that this is no edge list.
void check_width(const Table& table) {
  if (table.size() == table.width() || table.size() < 2 || !table.header().empty()) return;
  table.lines().fail(
      "the row has {} fields, but most have {}; pass --format adjlist for an adjacency list, "
      "--delimiter if a name was split, or {} to read just those",
      table.size(), table.width(), kColumnFlags);
}

/// Says what might be a header or a row of totals, though nothing proves it.
void note_odd_names(bool has_header, NamedEdges& edges) {
  const auto text = std::ranges::partition_point(edges.names, is_whole_number);
  const std::int64_t texts = edges.names.end() - text;
  if (texts > 0 && 2 * texts < std::ssize(edges.names)) {
    edges.notes.push_back(fmt::format("{} not a whole number like the rest, such as {}",
                                      counted(texts, "name"), shown(*text)));
  }
  if (texts > 0 && 2 * texts >= std::ssize(edges.names) && is_number(*text) &&
      text->find('.') != std::string::npos) {
    edges.notes.push_back(fmt::format("names such as {} kept as they are written", shown(*text)));
  }
  const EdgeList& list = edges.list;
  if (has_header || texts == 0 || list.sources.size() < 3) return;
  for (const NodeId node : {list.sources[0], list.targets[0]}) {
    if (std::ranges::count(list.sources, node) + std::ranges::count(list.targets, node) > 1) return;
  }
  edges.notes.push_back(fmt::format("the first row, {} to {}, read as an edge (--header skips it)",
                                    shown(edges.names[list.sources[0]]),
                                    shown(edges.names[list.targets[0]])));
}

}  // namespace

void EdgePart::clear() {
  sources.clear();
  targets.clear();
  weights.clear();
}

void EdgePart::append_to(EdgeList& list, NameCollector& names, double growth) {
  append(list.sources, sources.settle(names), growth);
  append(list.targets, targets.settle(names), growth);
  append(list.weights, weights, growth);
}

void resolve_keys(NameCollector& names, NamedEdges& edges) {
  edges.names = names.finish();
  edges.list.nodes = static_cast<NodeId>(edges.names.size());
  names.keys_to_ids(edges.list.sources);
  names.keys_to_ids(edges.list.targets);
}

NamedEdges read_edge_list(Input& input, const GraphOptions& options) {
  Table table(input, options.text, {[&](Cells row) { return is_edge_header(row, options); }});
  NamedEdges edges{input.name()};
  if (!table.next()) return edges;
  const Columns columns = choose_columns(table, options, edges);
  const bool any_width = !options.source_column.empty() && !options.target_column.empty();
  const bool only_ends = std::max(columns.source, columns.target) == 1 && !columns.weight;
  NameCollector names;
  const auto read = [&](Table& row, EdgePart& part) {
    if (!any_width) check_width(row);
    part.sources.add(names, row.name(columns.source, "source"));
    part.targets.add(names, row.name(columns.target, "target"));
    if (only_ends) {
      for (const auto& pair : row.take_number_pairs()) {
        part.sources.add(names, pair[columns.source]);
        part.targets.add(names, pair[columns.target]);
      }
    }
    if (!columns.weight) return;
    const float weight = row.number(*columns.weight, "weight");
    if (weight == 0 && underflowed(weight, row.name(*columns.weight, "weight"))) {
      row.lines().fail("the weight {}", kUnderflow);
    }
    if (weight < 0 && !options.negative_weights) {
      row.lines().fail("the weight is {}, but must not be negative", weight);
    }
    part.weights.push_back(weight);
  };
  table.read_rest<EdgePart>(read, [&](EdgePart& part, std::int64_t) {
    part.append_to(edges.list, names, table.lines().growth_to_come());
  });
  resolve_keys(names, edges);
  if (!options.text.header) note_odd_names(!table.header().empty(), edges);
  return edges;
}

NamedEdges read_adjacency_list(Input& input, const GraphOptions& options) {
  require(!options.weighted, "{}: an adjacency list has no weights for --weighted", input.name());
  TextOptions text = options.text;
  text.header = text.header.value_or(false);
  Table table(input, text, {.is_header = [](Cells) { return false; }, .ragged = true});
  NamedEdges edges{input.name()};
  NameCollector names;
  while (table.next()) {
    const NodeId source = names.key(table.name(0, "node"));
    for (std::size_t column = 1; column < table.size(); ++column) {
      edges.list.sources.push_back(source);
      edges.list.targets.push_back(names.key(table.name(column, "neighbour")));
    }
  }
  resolve_keys(names, edges);
  if (table.header().empty() && !options.text.header) note_odd_names(false, edges);
  return edges;
}

}  // namespace hopvec::io
