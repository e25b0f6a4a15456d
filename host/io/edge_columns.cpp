// Which columns of a table hold an edge's ends and its weight.
#include <algorithm>
#include <array>
#include <set>

#include "host/io/edge_text.hpp"
#include "host/io/text.hpp"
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

std::optional<EdgeColumns> columns_named(Cells header, std::span<const Keys> pairs) {
  for (const Keys& keys : pairs) {
    const auto source = find_column(header, std::span(keys).first(1));
    const auto target = find_column(header, std::span(keys).last(1));
    if (source && target) return EdgeColumns{*source, *target};
  }
  return std::nullopt;
}

std::optional<EdgeColumns> well_known_columns(Cells header) {
  if (auto columns = columns_named(header, kEndNames)) return columns;
  return find_column(header, kRelationNames) ? columns_named(header, kTripleEndNames)
                                             : std::nullopt;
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

void check_leading_columns(const Table& table) {
  const std::size_t first = table.first_column();
  // Names in an unnamed first column head the rows of an adjacency matrix.
  const bool doubtful = (first > 0 && table.contents(0).texts > 0) ||
                        (table.width() > first + 2 && leading_columns_are_doubtful(table));
  require(!doubtful,
          "{}: cannot tell which of the {} columns hold an edge's ends; choose them with {}, or "
          "pass --delimiter if names were split or --format adjlist for an adjacency list",
          table.lines().name(), table.width(), kColumnFlags);
}

/// The columns of data, less that of the time.
std::vector<std::size_t> other_columns(const Table& table, std::optional<std::size_t> time) {
  std::vector<std::size_t> columns;
  for (std::size_t column = table.first_column(); column < table.width(); ++column) {
    if (column != time) columns.push_back(column);
  }
  return columns;
}

/// Without a flag or a header, it is the second of three, if that has the fewest names or known
/// ones.
std::size_t relation_column(const Table& table, std::span<const std::size_t> columns,
                            const GraphOptions& options) {
  if (!options.relation_column.empty())
    return table.column(options.relation_column, "--relation-column");
  if (const auto named = find_column(table.header(), kRelationNames)) return *named;
  const auto names_in = [&](std::size_t column) {
    const std::vector<std::string> cells = table.first_cells(column);
    return std::set(cells.begin(), cells.end());
  };
  const auto is_known = [&](const std::string& name) {
    return std::ranges::count(options.known_relations, name) > 0;
  };
  const auto has_known = [&](std::size_t column) {
    return std::ranges::any_of(names_in(column), is_known);
  };
  const auto has_fewer = [&](std::size_t column) {
    return names_in(columns[1]).size() < names_in(column).size();
  };
  const auto all_known = [&](std::size_t column) {
    return std::ranges::all_of(names_in(column), is_known);
  };
  bool is_second = false;
  if (!options.target_column.empty()) {
    is_second = table.column(options.target_column, "--target-column") == columns[2];
  } else if (options.known_relations.empty()) {
    is_second = columns.size() == 3 && has_fewer(columns[0]) && has_fewer(columns[2]);
  } else {
    // Nodes and relations may both be numbers.
    is_second = has_known(columns[1]) ? !all_known(columns[2])
                                      : !has_known(columns[0]) && !has_known(columns[2]);
  }
  require(is_second,
          "{}: cannot tell which column holds the relations; choose it with --relation-column",
          table.lines().name());
  return columns[1];
}

EdgeColumns triple_columns(const Table& table, std::vector<std::size_t> columns,
                           const GraphOptions& options) {
  require(columns.size() > 2, "{}: it has {}, but a triple needs a head, a relation and a tail",
          table.lines().name(), counted(std::ssize(columns), "column"));
  const std::size_t relation = relation_column(table, columns, options);
  std::erase(columns, relation);
  std::optional<EdgeColumns> ends = columns_named(table.header(), kEndNames);
  if (!ends) ends = columns_named(table.header(), kTripleEndNames);
  // A wrong guess at names that are known cannot pass unseen.
  require(ends || columns.size() == 2 || !options.target_column.empty() ||
              !options.known_relations.empty(),
          "{}: cannot tell which of the {} columns hold a triple's ends; choose them with {}",
          table.lines().name(), table.width(), kColumnFlags);
  EdgeColumns chosen = ends.value_or(EdgeColumns{columns[0], columns[1]});
  chosen.relation = relation;
  return chosen;
}

EdgeColumns pair_columns(const Table& table, std::span<const std::size_t> columns,
                         const GraphOptions& options) {
  if (const auto known = well_known_columns(table.header())) return *known;
  const std::size_t first = table.first_column();
  const bool is_chosen = !options.source_column.empty() || !options.target_column.empty();
  const bool has_just_ends = !options.time_column.empty() && columns.size() == 2;
  if (!is_chosen && !has_just_ends) check_leading_columns(table);
  if (is_chosen || columns.size() < 2) return {first, first + 1};
  // Users are the left side wherever a file has them, or two files could disagree unseen.
  const auto names_users = [&](std::size_t column) {
    const std::string key =
        column < table.header().size() ? column_key(table.header()[column]) : "";
    return key.starts_with("user") || key.starts_with("customer");
  };
  const bool is_turned =
      options.bipartite == true && names_users(columns[1]) && !names_users(columns[0]);
  return {columns[is_turned ? 1 : 0], columns[is_turned ? 0 : 1]};
}

EdgeColumns end_columns(const Table& table, const GraphOptions& options) {
  std::optional<std::size_t> time;
  if (!options.time_column.empty()) time = table.column(options.time_column, "--time-column");
  const std::vector<std::size_t> others = other_columns(table, time);
  EdgeColumns columns = options.reads_relations() ? triple_columns(table, others, options)
                                                  : pair_columns(table, others, options);
  columns.time = time;
  if (!options.source_column.empty()) {
    columns.source = table.column(options.source_column, "--source-column");
  }
  if (!options.target_column.empty()) {
    columns.target = table.column(options.target_column, "--target-column");
  }
  return columns;
}

std::optional<std::size_t> weight_column(const Table& table, const EdgeColumns& ends,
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
std::string weight_key(const Table& table, const EdgeColumns& ends, const GraphOptions& options) {
  const std::string& choice = options.weight_column;
  if (!table.has_attributes()) return {};
  const bool named = !choice.empty() && !parse_integer(choice);
  if (named && !has_chosen_column(table.column_names(), {choice})) return choice;
  const auto column = weight_column(table, ends, options);
  return column && !table.first_cells(*column).empty() ? "" : "weight";
}

void choose_weights(const Table& table, const GraphOptions& options, EdgeColumns& columns,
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
  } else if (weight && !columns.relation && weight != columns.time &&
             table.contents(*weight).mostly_numbers()) {
    edges.notes.push_back(table.describe(*weight).append(kUnused));
  }
}

bool may_be_triples(const Table& table, const EdgeColumns& columns, const GraphOptions& options) {
  const std::size_t third = columns.target + 1;
  const bool weighs =
      columns.weight == third && (table.width() == third + 1 || !options.weight_column.empty());
  return options.target_column.empty() && options.bipartite != true && !weighs &&
         !columns.relation && columns.time != third && columns.source + 1 == columns.target &&
         third < table.width() && !well_known_columns(table.header()) &&
         find_column(table.header(), kWeightNames) != third;
}

}  // namespace

bool is_edge_header(Cells row, const GraphOptions& options) {
  return has_chosen_column(row,
                           {options.source_column, options.target_column, options.weight_column,
                            options.relation_column, options.time_column}) ||
         well_known_columns(row) || heads_two_sides(row);
}

EdgeColumns choose_columns(const Table& table, const GraphOptions& options, NamedEdges& edges) {
  EdgeColumns columns = end_columns(table, options);
  if (!table.header().empty()) {
    edges.notes.push_back(fmt::format("header on line {}, edges from {} to {}", table.header_line(),
                                      table.describe(columns.source),
                                      table.describe(columns.target)));
  } else if (table.header_line() > 0) {
    edges.notes.push_back(fmt::format("title on line {}", table.header_line()));
  }
  choose_weights(table, options, columns, edges);
  if (columns.relation)
    edges.notes.push_back("relations from " + table.describe(*columns.relation));
  require(columns.source != columns.target && columns.weight != columns.source &&
              columns.weight != columns.target,
          "{}: the source, target and weight need a column each; see {}", edges.file, kColumnFlags);
  columns.may_be_triples = may_be_triples(table, columns, options);
  return columns;
}

bool names_weights(Cells header) {
  return find_column(header, kWeightNames).has_value();
}

bool is_relation_column(Cells header, std::size_t column) {
  return find_column(header, kRelationNames) == column;
}

}  // namespace hopvec::io
