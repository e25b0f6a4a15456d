#include "host/io/edge_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/io/append.hpp"
#include "host/io/attributes.hpp"
#include "host/io/kinds.hpp"
#include "host/io/look_alikes.hpp"
#include "host/io/sides.hpp"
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
/// These are the ends only beside a relation: elsewhere, an arc runs from its tail to its head.
constexpr std::array<Keys, 2> kTripleEndNames = {{{"head", "tail"}, {"subject", "object"}}};
constexpr std::array<std::string_view, 8> kRelationNames = {
    "relation",   "rel",   "predicate",    "relationship",
    "relationid", "relid", "relationtype", "edgetype"};
constexpr Keys kWeightNames = {"weight", "weights"};
constexpr std::array<std::string_view, 5> kMeasureNames = {"weight", "weights", "rating", "score",
                                                           "timestamp"};
constexpr std::array<std::string_view, 5> kRowNumberNames = {"id", "index", "edge", "edgeid",
                                                             "row"};
constexpr std::string_view kColumnFlags = "--source-column and --target-column";

struct Columns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight = {};
  std::string weight_key = {};  ///< If the weights are among NetworkX's attributes.
};

std::optional<Columns> columns_named(Cells header, std::span<const Keys> pairs) {
  for (const Keys& keys : pairs) {
    const auto source = find_column(header, std::span(keys).first(1));
    const auto target = find_column(header, std::span(keys).last(1));
    if (source && target) return Columns{*source, *target};
  }
  return std::nullopt;
}

std::optional<Columns> well_known_columns(Cells header) {
  if (auto columns = columns_named(header, kEndNames)) return columns;
  return find_column(header, kRelationNames) ? columns_named(header, kTripleEndNames)
                                             : std::nullopt;
}

/// The names of the columns, unless they could be the words of a title or a remark.
Cells trusted_names(const Table& table) {
  const auto& rows = table.sample();
  const bool set_apart = table.delimiter() == kBlanks && rows.size() > 1 &&
                         rows[0].line > table.header_line() + 1 && rows[1].line == rows[0].line + 1;
  const bool prose =
      table.header().empty() ? table.comment() && table.comment()->has_spaces : set_apart;
  if (!prose) return table.column_names();
  const auto is_id = [](const std::string& cell) { return column_key(cell).ends_with("id"); };
  return std::ranges::count_if(table.column_names(), is_id) >= 2 ? table.column_names() : Cells();
}

/// "user_id,item_id" is a header even above names that are text.
bool heads_two_sides(Cells row) {
  const auto is_id = [](const std::string& cell) {
    const std::string lower = lower_case(cell);
    return lower == "user" || lower == "item" || cell.ends_with("Id") || lower.ends_with("_id") ||
           lower.ends_with(" id");
  };
  return row.size() >= 2 && is_id(row[0]) && is_id(row[1]) && name_two_kinds(row[0], row[1]);
}

bool is_edge_header(Cells row, const GraphOptions& options) {
  for (const std::string* choice :
       {&options.source_column, &options.target_column, &options.weight_column}) {
    const auto is_chosen = [&](const std::string& cell) { return names_column(cell, *choice); };
    if (std::ranges::any_of(row, is_chosen)) return true;
  }
  return well_known_columns(row) || heads_two_sides(row);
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
  return find_column(header, kRowNumberNames) == first ||
         find_column(header.subspan(first, 2), kMeasureNames);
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

std::optional<std::size_t> weight_column(const Table& table, const Columns& ends,
                                         const GraphOptions& options) {
  if (!options.weight_column.empty()) return table.column(options.weight_column, "--weight-column");
  const auto named = find_column(table.column_names(), kWeightNames);
  if (named && (!table.header().empty() || (named != ends.source && named != ends.target)))
    return named;
  // KONECT's weights are followed by times; a header's other columns could be anything.
  const std::size_t next = table.first_column() + 2;
  const bool ends_lead = std::max(ends.source, ends.target) + 1 == next;
  if (ends_lead && (table.header().empty() ? table.width() > next : table.width() == next + 1)) {
    return next;
  }
  return std::nullopt;
}

/// Empty unless the weights are to be looked for among NetworkX's attributes.
std::string weight_key(const Table& table, const Columns& ends, const GraphOptions& options) {
  const std::string& choice = options.weight_column;
  if (!table.has_attributes()) return {};
  const auto is_chosen = [&](const std::string& cell) { return names_column(cell, choice); };
  if (!choice.empty() && !parse_integer(choice) &&
      std::ranges::none_of(table.column_names(), is_chosen)) {
    return choice;
  }
  const auto column = weight_column(table, ends, options);
  return column && !table.first_cells(*column).empty() ? "" : "weight";
}

void choose_weights(const Table& table, const GraphOptions& options, Columns& columns,
                    NamedEdges& edges) {
  constexpr std::string_view kUnused = " unused (--weighted reads it as weights)";
  if (const std::string key = weight_key(table, columns, options); !key.empty()) {
    if (options.weighted) {
      columns.weight_key = key;
      edges.notes.push_back("weights from the attribute " + shown(key));
    } else if (table.attributes().find("'weight'") != std::string_view::npos) {
      edges.notes.push_back(fmt::format("the attribute {}{}", shown(key), kUnused));
    }
    return;
  }
  const auto weight = weight_column(table, columns, options);
  if (options.weighted) {
    require(
        weight.has_value(), "{}: --weighted finds no column of weights{}", edges.file,
        table.width() > 2 ? "; choose one with --weight-column" : ", as there are only the ends");
    columns.weight = weight;
    edges.notes.push_back("weights from " + table.describe(*weight));
  } else if (weight && table.contents(*weight).mostly_numbers()) {
    edges.notes.push_back(table.describe(*weight).append(kUnused));
  }
}

Columns choose_columns(const Table& table, const GraphOptions& options, NamedEdges& edges) {
  Columns columns = end_columns(table, options);
  if (!table.header().empty()) {
    edges.notes.push_back(fmt::format("header on line {}, edges from {} to {}", table.header_line(),
                                      table.describe(columns.source),
                                      table.describe(columns.target)));
  }
  if (table.header().empty() && table.header_line() > 0) {
    edges.notes.push_back(fmt::format("title on line {}", table.header_line()));
  }
  choose_weights(table, options, columns, edges);
  require(columns.source != columns.target && columns.weight != columns.source &&
              columns.weight != columns.target,
          "{}: the source, target and weight need a column each; see {}", edges.file, kColumnFlags);
  return columns;
}

/// Whether nothing says what the column after the ends holds, so that it could be a triple's tail.
bool may_be_triples(const Table& table, const Columns& columns, const GraphOptions& options) {
  const std::size_t third = columns.target + 1;
  const bool weighs =
      columns.weight == third && (table.width() == third + 1 || !options.weight_column.empty());
  return options.target_column.empty() && options.bipartite != true && !weighs &&
         columns.source + 1 == columns.target && third < table.width() &&
         !well_known_columns(table.header()) && find_column(table.header(), kWeightNames) != third;
}

/// Whether the header, or else the sort of cells, has a relation between two things of one kind.
bool has_shape_of_triples(const Table& table, std::size_t second) {
  if (const Cells names = trusted_names(table); !names.empty()) {
    return second + 1 < names.size() && (find_column(names, kRelationNames) == second ||
                                         (name_two_kinds(names[second - 1], names[second]) &&
                                          !name_two_kinds(names[second - 1], names[second + 1])));
  }
  const ColumnSample tails = table.contents(second + 1);
  return table.contents(second - 1).mostly_numbers() && !table.contents(second).mostly_numbers() &&
         tails.mostly_numbers() && tails.fractions == 0;
}

void refuse_merged_sides(const Table& table, const Columns& columns, const NamedEdges& edges) {
  const Cells names = trusted_names(table);
  if (std::max(columns.source, columns.target) >= names.size() ||
      !name_two_kinds(names[columns.source], names[columns.target])) {
    return;
  }
  if (const auto node = node_at_both_ends(edges.list)) {
    fail(
        "{}: the columns {} and {} both have the name {}; pass --bipartite if those are two "
        "nodes, or --no-bipartite if they are one",
        edges.file, shown(names[columns.source]), shown(names[columns.target]),
        shown(edges.names[*node]));
  }
}

/// The row that a table starts with, if it could be a line of counts and no flag says otherwise.
class FirstRow {
 public:
  FirstRow(const Table& table, const GraphOptions& options)
      : line_(table.lines().number()), under_comment_(table.comment().has_value()) {
    const TextOptions& text = options.text;
    const bool flag_took_comment =
        text.header == true && !text.comments && under_comment_ && !table.header().empty();
    if ((text.header || !table.header().empty()) && !flag_took_comment) return;
    for (std::size_t column = 0; column < table.size(); ++column)
      cells_.emplace_back(table.cell(column));
  }

  void refuse_other_width(const Table& table) const {
    if (cells_.empty() || cells_.size() > 3 || cells_.size() == table.width() ||
        !table.header().empty() || !std::ranges::all_of(cells_, holds_only_counts)) {
      return;
    }
    table.lines().fail(
        "the row has {}, but most have {}; pass --header to skip a line of counts, or --format "
        "adjlist for an adjacency list",
        counted(std::ssize(cells_), "field"), table.width());
  }

  void refuse_counts(const Table& table, const NamedEdges& edges) const {
    if (!counts_the_rest(cells_, edges)) return;
    // --header alone would take the comment.
    table.lines().fail_at(
        line_, fmt::format("this row may count the nodes and edges, or be an edge; pass {} to "
                           "skip it, or --no-header",
                           under_comment_ ? "--header --comments" : "--header"));
  }

 private:
  std::vector<std::string> cells_;
  std::int64_t line_;
  bool under_comment_;
};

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
  const bool any_width = !options.source_column.empty() && !options.target_column.empty();
  const FirstRow first_row(table, options);
  if (!any_width || table.size() == 1) first_row.refuse_other_width(table);
  const Columns columns = choose_columns(table, options, edges);
  const bool doubt_triples = may_be_triples(table, columns, options);
  if (doubt_triples && has_shape_of_triples(table, columns.target))
    fail_as_triples(edges.file, columns.target);
  const bool only_ends = std::max(columns.source, columns.target) == 1 && !options.weighted;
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
  table.read_rest<EdgePart>(read, [&](EdgePart& part, std::int64_t) {
    part.append_to(edges.list, names, table.lines().growth_to_come());
  });
  resolve_keys(names, edges);
  if (!columns.weight_key.empty()) fill_absent_weights(columns.weight_key, edges);
  first_row.refuse_counts(table, edges);
  if (doubt_triples) {
    refuse_triples(edges, table.first_cells(columns.target), table.first_cells(columns.target + 1),
                   columns.target);
  }
  if (!options.bipartite) refuse_merged_sides(table, columns, edges);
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
  const FirstRow first_row(table, options);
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
  if (starts_with_pair) first_row.refuse_counts(table, edges);
  if (table.header().empty() && !options.text.header) note_odd_names(false, edges);
  if (options.bipartite == true) {
    names.keys_to_ids(heads);
    separate_sides(edges, heads, edges.list.targets);
  }
  return edges;
}

}  // namespace hopvec::io
