// What parses as a list of edges, but is something else.
#include <algorithm>
#include <set>

#include "host/io/edge_text.hpp"
#include "host/io/sides.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

std::span<const NodeId> after_first(const std::vector<NodeId>& ends) {
  return std::span(ends).subspan(1);
}

/// -1 for text.
std::int64_t number_of(const NamedEdges& edges, NodeId node) {
  return parse_integer(edges.names[node]).value_or(-1);
}

/// Whether `count` is the number of ids up to `node`'s, from 0 or from 1.
bool counts_up_to(std::int64_t count, const NamedEdges& edges, NodeId node) {
  const std::int64_t last = number_of(edges, node);
  return count == last || count == last + 1;
}

bool counts_nodes_and_edges(std::int64_t nodes, std::int64_t count, const NamedEdges& edges) {
  const auto sources = after_first(edges.list.sources);
  const auto targets = after_first(edges.list.targets);
  const std::int64_t rows = std::ssize(sources);
  // A file may list both directions of what it counts once.
  const bool doubled = count > nodes + 1 && count < rows && rows <= 2 * count;
  if (count != rows && !doubled) return false;
  std::int64_t named = edges.list.nodes;
  for (const NodeId node : std::set{edges.list.sources[0], edges.list.targets[0]}) {
    named -= std::ranges::count(sources, node) + std::ranges::count(targets, node) == 0 ? 1 : 0;
  }
  const NodeId last = std::max(std::ranges::max(sources), std::ranges::max(targets));
  if (nodes == named || counts_up_to(nodes, edges, last)) return true;
  // Nodes with no edge are counted too.
  return !doubled && nodes > std::max(named, number_of(edges, last));
}

std::size_t count_distinct(std::span<const std::string> cells) {
  return std::set<std::string_view>(cells.begin(), cells.end()).size();
}

/// "nodes edges", "edges nodes" or "rows columns entries".
bool counts_the_rest(std::span<const std::string> first_row, const NamedEdges& edges) {
  std::vector<std::int64_t> counts;
  for (const std::string& cell : first_row) {
    counts.push_back(is_whole_number(cell) ? parse_integer(cell).value_or(0) : 0);
  }
  const std::int64_t rows = std::ssize(edges.list.sources) - 1;
  if (rows < 2 || std::ranges::count(counts, 0) > 0) return false;
  if (counts.size() == 2) {
    // With one node more than edges, it is how a small cycle may be listed.
    return counts_nodes_and_edges(counts[0], counts[1], edges) ||
           (counts[0] == rows && counts[1] != rows + 1 &&
            counts_nodes_and_edges(counts[1], counts[0], edges));
  }
  if (counts.size() != 3 || counts[2] != rows) return false;
  if (counts[0] == counts[1]) return counts_nodes_and_edges(counts[0], rows, edges);
  return counts_up_to(counts[0], edges, std::ranges::max(after_first(edges.list.sources))) &&
         counts_up_to(counts[1], edges, std::ranges::max(after_first(edges.list.targets)));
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

[[noreturn]] void fail_as_triples(const std::string& file, std::size_t second) {
  fail(
      "{}: its rows look like triples of a head, a relation and a tail; pass --target-column {} "
      "for edges from head to tail, or --target-column {} if that column holds the targets; "
      "complex, distmult and transe also learn the relations",
      file, second + 2, second + 1);
}

}  // namespace

SampleRow possible_counts(const Table& table, const TextOptions& text) {
  const bool flag_took_comment =
      text.header == true && !text.comments && table.comment() && !table.header().empty();
  if ((text.header || !table.header().empty()) && !flag_took_comment) return {};
  return {table.lines().number(), {table.cells().begin(), table.cells().end()}};
}

void refuse_other_width(const Table& table, const SampleRow& first) {
  const Cells cells = first.fields;
  if (cells.empty() || cells.size() > 3 || cells.size() == table.width() ||
      !table.header().empty() || !std::ranges::all_of(cells, holds_only_counts)) {
    return;
  }
  table.lines().fail(
      "the row has {}, but most have {}; pass --header to skip a line of counts, or --format "
      "adjlist for an adjacency list",
      counted(std::ssize(cells), "field"), table.width());
}

void refuse_counts(const Table& table, const SampleRow& first, const NamedEdges& edges) {
  if (!counts_the_rest(first.fields, edges)) return;
  // --header alone would take the comment.
  table.lines().fail_at(
      first.line, fmt::format("this row may count the nodes and edges, or be an edge; pass {} to "
                              "skip it, or --no-header",
                              table.comment() ? "--header --comments" : "--header"));
}

void refuse_shape_of_triples(const Table& table, std::size_t second) {
  const Cells names = trusted_names(table);
  const bool by_names =
      second + 1 < names.size() && (is_relation_column(names, second) ||
                                    (name_two_kinds(names[second - 1], names[second]) &&
                                     !name_two_kinds(names[second - 1], names[second + 1])));
  const ColumnSample tails = table.contents(second + 1);
  const bool by_cells = table.contents(second - 1).mostly_numbers() &&
                        !table.contents(second).mostly_numbers() && tails.mostly_numbers() &&
                        tails.fractions == 0;
  if (names.empty() ? by_cells : by_names) fail_as_triples(table.lines().name(), second);
}

void refuse_triples(const NamedEdges& edges, std::span<const std::string> seconds,
                    std::span<const std::string> thirds, std::size_t second) {
  constexpr std::size_t kFewestTails = 4;
  constexpr std::size_t kMostRatings = 101;  // From 0 to 100.
  const std::size_t tails = count_distinct(thirds);
  const auto text = std::ranges::partition_point(edges.names, is_whole_number);
  const std::int64_t largest =
      text == edges.names.begin() ? -1 : parse_integer(text[-1]).value_or(-1);
  // In a sparse graph most tails are no heads, but they are numbered among them.
  const auto is_node = [&](const std::string& cell) {
    return find_name(edges.names, cell) ||
           (is_whole_number(cell) && parse_integer(cell).value_or(INT64_MAX) <= largest);
  };
  if (tails < kFewestTails || tails <= count_distinct(seconds) ||
      2 * std::ranges::count_if(thirds, is_node) < std::ssize(thirds)) {
    return;
  }
  std::vector<bool> seen(edges.names.size());
  std::size_t relations = 0;
  for (const NodeId target : edges.list.targets) {
    if (seen[target]) continue;
    seen[target] = true;
    if (2 * ++relations > seen.size()) return;
  }
  if (tails > std::min(relations, kMostRatings)) fail_as_triples(edges.file, second);
}

void refuse_merged_sides(const Table& table, const EdgeColumns& columns, const NamedEdges& edges) {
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

void refuse_other_kinds(const Table& table, const EdgeColumns& columns, const GraphOptions& options,
                        const NamedEdges& edges) {
  if (columns.may_be_triples) {
    refuse_triples(edges, table.first_cells(columns.target), table.first_cells(columns.target + 1),
                   columns.target);
  }
  if (!options.bipartite && !columns.relation) refuse_merged_sides(table, columns, edges);
}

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

}  // namespace hopvec::io
