#include "host/io/feature_cells.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/labels.hpp"
#include "host/io/node_table.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::int64_t kFewestToJudge = 10;
constexpr double kMostDifferentShare = 0.8;
/// Numbers beside words are categories too, as in 1, 2 and 3+, if there are this few that repeat.
constexpr std::int64_t kMostMixedCategories = 32;

std::string name_of_number(double number) {
  return fmt::format("{}", number);
}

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

std::optional<double> cell_value(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (is_missing_number(word) || word == "<na>" || word == "?" || word == "-") return NAN;
  return parse_with_either_mark(cell);
}

std::string category_name(std::string_view cell) {
  const std::optional<double> number = parse_real(cell);
  return number ? name_of_number(*number) : std::string(cell);
}

void CellColumn::add_word(std::int64_t row, std::string word, std::int64_t line) {
  const Word fresh{static_cast<NodeId>(words.size()), line};
  cells.push_back(
      {static_cast<NodeId>(row), words.try_emplace(std::move(word), fresh).first->second.number});
}

bool CellColumn::holds_answers() const {
  bool has_train = false;
  for (const auto& word : words) {
    const auto part = part_named(word.first);
    if (part == nullptr && !is_missing_number(word.first)) return false;
    has_train = has_train || part == &Split::train;
  }
  return unread || has_train;
}

std::vector<std::string> CellColumn::find_categories(MatrixView<const double> numbers) const {
  std::vector<bool> is_text(words.size());
  for (const auto& [text, word] : words) is_text[word.number] = !cell_value(text);
  const std::int64_t texts =
      std::ranges::count_if(cells, [&](const WordCell& cell) { return is_text[cell.word]; });
  if (texts == 0 && !categorical) return {};

  std::set<double> distinct_numbers;
  std::int64_t number_cells = 0;
  for (std::int64_t row = 0; row < numbers.rows; ++row) {
    if (std::isnan(*numbers.row(row))) continue;
    distinct_numbers.insert(*numbers.row(row));
    ++number_cells;
  }
  const std::int64_t distinct = std::ssize(words) + std::ssize(distinct_numbers);
  const std::int64_t filled = std::ssize(cells) + number_cells;
  if (!categorical && number_cells >= texts &&
      (distinct > kMostMixedCategories || 4 * distinct > filled))
    return {};
  // Markers of a missing value do not make a column of names any less so.
  const std::int64_t different = std::ranges::count(is_text, true) + std::ssize(distinct_numbers);
  const std::int64_t present = texts + number_cells;
  require(
      present < kFewestToJudge || different < kMostDifferentShare * static_cast<double>(present),
      "{}: {} has {} different texts in {}, so it holds no categories; remove it or turn it "
      "into numbers, or if it names the nodes, choose it with --node-column",
      file, description, different, counted(present, "row"));

  std::vector<std::string> categories;
  categories.reserve(words.size() + distinct_numbers.size());
  for (const auto& word : words) categories.push_back(word.first);
  for (const double number : distinct_numbers) categories.push_back(name_of_number(number));
  std::ranges::sort(categories);
  return categories;
}

void CellColumn::to_numbers(MatrixView<double> numbers) const {
  std::vector<const decltype(words)::value_type*> in_order(words.size());
  for (const auto& word : words) in_order[word.second.number] = &word;
  std::vector<double> values;
  for (const auto* word : in_order) {
    const std::optional<double> value = cell_value(word->first);
    if (!value) {
      fail("{}, {} {}: {} holds numbers, and {} is none; leave a missing cell empty", file, unit,
           word->second.first_line, description, shown(word->first));
    }
    values.push_back(*value);
  }
  for (const auto [row, word] : cells) *numbers.row(row) = values[word];
}

std::int64_t CellColumn::to_places(MatrixView<double> numbers,
                                   const std::vector<std::string>& categories) const {
  std::unordered_map<std::string_view, double> places;
  for (const std::string& category : categories) places.emplace(category, places.size());
  const auto place_of = [&](const std::string& category) -> double {
    const auto found = places.find(category);
    return found == places.end() ? NAN : found->second;
  };
  std::int64_t unknown = 0;
  const auto set = [&](std::int64_t row, double place) {
    *numbers.row(row) = place;
    unknown += std::isnan(place) ? 1 : 0;
  };
  for (std::int64_t row = 0; row < numbers.rows; ++row) {
    if (!std::isnan(*numbers.row(row))) set(row, place_of(name_of_number(*numbers.row(row))));
  }
  std::vector<double> of_words(words.size());
  for (const auto& [text, word] : words) of_words[word.number] = place_of(text);
  for (const auto [row, word] : cells) set(row, of_words[word]);
  return unknown;
}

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
