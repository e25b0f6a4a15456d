#include "host/io/edge_text.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/edge_details.hpp"
#include "host/io/sides.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// NaN for an edge that has none.
float attribute_weight(const Table& row, const std::string& key) {
  const auto text = find_attribute(row.attributes(), key, row.lines());
  if (!text) return NAN;
  const double value = parse_real(*text).value_or(NAN);
  const auto weight = static_cast<float>(value);
  if (!std::isfinite(weight) || (weight == 0 && value != 0)) {
    row.lines().fail("the weight is {}, not a number that fp32 can hold", shown(*text));
  }
  return weight;
}

/// As in NetworkX, an edge without the attribute weighs 1.
void fill_absent_weights(const std::string& key, NamedEdges& edges) {
  std::vector<float>& weights = edges.list.weights;
  const auto is_absent = [](float weight) { return std::isnan(weight); };
  const std::int64_t absent = std::ranges::count_if(weights, is_absent);
  require(absent < std::ssize(weights),
          "{}: no edge has the attribute {}; --weight-column names the one that holds the weights",
          edges.file, shown(key));
  if (absent == 0) return;
  std::ranges::replace_if(weights, is_absent, 1.0F);
  edges.notes.push_back(fmt::format("1 for {} without it", counted(absent, "edge")));
}

/// A row of another width means that a name was split, or that this is no edge list.
void check_width(const Table& table) {
  if (table.size() == table.width() || table.size() < 2 || !table.header().empty()) return;
  table.lines().fail(
      "the row has {} fields, but most have {}; pass --format adjlist for an adjacency list, "
      "--delimiter if a name was split, or {} to read just those",
      table.size(), table.width(), kColumnFlags);
}

}  // namespace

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
  const bool any_width = !options.source_column.empty() && !options.target_column.empty();
  // Rows that are each to be answered have no line of counts above them.
  const SampleRow first_row =
      options.keeps_rows ? SampleRow() : possible_counts(table, options.text);
  if (!any_width || table.size() == 1) refuse_other_width(table, first_row);
  const EdgeColumns columns = choose_columns(table, options, edges);
  if (columns.may_be_triples) refuse_shape_of_triples(table, columns.target);
  DetailReader details(columns, options, edges);
  const bool only_ends =
      std::max(columns.source, columns.target) == 1 && !options.weighted && !details.reads();
  NameCollector names;
  struct Part : EdgePart {
    DetailReader::Part details;
  };
  const auto read = [&](Table& row, Part& part) {
    if (!any_width) check_width(row);
    part.sources.add(names, row.name(columns.source, "source"));
    part.targets.add(names, row.name(columns.target, "target"));
    if (details.reads()) details.read(row, part.details);
    if (only_ends) {
      for (const auto& pair : row.take_number_pairs()) {
        part.sources.add(names, pair[columns.source]);
        part.targets.add(names, pair[columns.target]);
      }
    }
    if (!options.weighted) return;
    const float weight = columns.weight ? row.number(*columns.weight, "weight")
                                        : attribute_weight(row, columns.weight_key);
    if (weight == 0 && columns.weight && underflowed(weight, row.name(*columns.weight, "weight"))) {
      row.lines().fail("the weight {}", kUnderflow);
    }
    if (weight < 0 && !options.negative_weights) {
      row.lines().fail("the weight is {}, but must not be negative", weight);
    }
    part.weights.push_back(weight);
  };
  table.read_rest<Part>(read, [&](Part& part, std::int64_t shift) {
    part.append_to(edges.list, names, table.lines().growth_to_come());
    details.take(part.details, shift, table.lines().growth_to_come());
  });
  details.finish();
  edges.details.header = table.header();
  resolve_keys(names, edges);
  if (!columns.weight_key.empty()) fill_absent_weights(columns.weight_key, edges);
  refuse_counts(table, first_row, edges);
  refuse_other_kinds(table, columns, options, edges);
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
  if (!table.next()) return edges;
  const SampleRow first_row = possible_counts(table, options.text);
  const bool starts_with_pair = table.size() == 2;
  std::vector<NodeId> heads;
  do {
    const NodeId source = heads.emplace_back(names.key(table.name(0, "node")));
    for (std::size_t column = 1; column < table.size(); ++column) {
      edges.list.sources.push_back(source);
      edges.list.targets.push_back(names.key(table.name(column, "neighbour")));
    }
  } while (table.next());
  resolve_keys(names, edges);
  if (starts_with_pair) refuse_counts(table, first_row, edges);
  if (table.header().empty() && !options.text.header) note_odd_names(false, edges);
  if (options.bipartite == true) {
    names.keys_to_ids(heads);
    separate_sides(edges, heads, edges.list.targets);
  }
  return edges;
}

}  // namespace hopvec::io
