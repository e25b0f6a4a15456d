#include "host/io/feature_cells.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/node_table.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

struct Part {
  struct Word {
    std::size_t cell;
    std::int64_t line;
    std::string text;
  };
  std::vector<std::string> nodes;
  std::vector<double> numbers;
  std::vector<Word> words;

  void add(Table& row, std::size_t column) {
    const std::string_view cell = row.cell(column);
    const std::optional<double> plain = parse_real(cell);
    if (cell.empty() || (plain && std::isnan(*plain))) {
      numbers.push_back(NAN);
    } else if (plain && row.delimiter() == ',' && std::isfinite(static_cast<float>(*plain))) {
      numbers.push_back(*plain);
    } else if (plain || is_number(cell)) {
      numbers.push_back(row.real(column, "value"));
    } else {
      words.push_back({numbers.size(), row.lines().number(), std::string(cell)});
      numbers.push_back(NAN);
    }
  }
};

/// Above columns that are all text, a header names no node and has no word that recurs below it.
bool starts_with_header(const Table& table, const Names& nodes) {
  const std::vector<SampleRow>& rows = table.sample();
  if (rows.size() < 2 || rows[0].fields.size() != table.width()) return false;
  for (std::size_t column = 0; column < table.width(); ++column) {
    const std::string& cell = rows[0].fields[column];
    const auto repeats = [&](const SampleRow& row) {
      return column < row.fields.size() && row.fields[column] == cell;
    };
    if (cell_value(cell) || find_name(nodes, cell) ||
        std::any_of(rows.begin() + 1, rows.end(), repeats)) {
      return false;
    }
  }
  return true;
}

}  // namespace

FeatureCells read_feature_cells(Input& input, const Names& nodes, const NodeTableOptions& options) {
  Table table(input, options.text, {[&](Cells row) { return is_row_header(row, options); }});
  require(table.next(), "{}: it holds no rows", input.name());
  if (table.header().empty() && !options.text.header && starts_with_header(table, nodes)) {
    table.take_as_header();
    require(table.next(), "{}: it holds no rows", input.name());
  }
  const std::vector<std::string>& header = table.header();
  const NodeColumn node =
      node_column(table, options, [&] { return node_column_by_content(table, nodes); });
  FeatureCells cells{input.name(), {}, node.note, !header.empty()};
  std::vector<std::size_t> places;
  for (std::size_t place = table.first_column(); place < table.width(); ++place) {
    if (place == node.place) continue;
    places.push_back(place);
    cells.columns.push_back({input.name(), header.empty() ? "" : header[place],
                             table.describe(place), holds_answers(table, place, options)});
  }
  require(!places.empty(), "{}: expected a name and features on each row", input.name());
  const auto read = [&](Table& row, Part& part) {
    // Between blanks, nothing shows which cell of a short row is the missing one.
    if (row.size() > row.width() || (row.size() < row.width() && row.delimiter() == kBlanks)) {
      row.lines().fail("the row has {}, but most have {}", counted(row.size(), "field"),
                       row.width());
    }
    part.nodes.push_back(node.name(row));
    if (row.size() == 1 && !find_name(nodes, part.nodes.back())) {
      row.lines().fail("{} has neither a value nor an edge; remove the line if it is no node",
                       shown(part.nodes.back()));
    }
    for (std::size_t column = 0; column < places.size(); ++column) {
      cells.columns[column].unread ? part.numbers.push_back(NAN) : part.add(row, places[column]);
    }
  };
  table.read_rest<Part>(read, [&](Part& part, std::int64_t shift) {
    for (Part::Word& word : part.words) {
      cells.columns[word.cell % places.size()].add_word(
          cells.nodes.size() + word.cell / places.size(), std::move(word.text), word.line + shift);
    }
    part.words.clear();
    append(cells.nodes, part.nodes, table.lines().growth_to_come());
    append(cells.numbers.values, part.numbers, table.lines().growth_to_come());
  });
  cells.numbers.rows = std::ssize(cells.nodes);
  cells.numbers.cols = std::ssize(places);
  return cells;
}

}  // namespace hopvec::io
