#include "host/io/sample.hpp"

#include <algorithm>

#include "host/io/records.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::size_t kSampleRows = 1000;
constexpr std::size_t kSampleBytes = 1 << 20;
/// However long they are.
constexpr std::size_t kFewestRows = 4;

Sample sample_with(Lines& lines, char delimiter, const TextOptions& options) {
  Sample sample{delimiter};
  RecordSplitter splitter(delimiter, options.quotes);
  Fields fields;
  std::string_view line;
  std::size_t unmarked = 0;
  lines.rewind();
  while (unmarked < kSampleRows &&
         (lines.bytes_from_start() < kSampleBytes || sample.rows.size() < kFewestRows) &&
         lines.next(line)) {
    SampleRow row{lines.number(), {}, options.comments != false && is_marked_line(line)};
    if (row.line == 1 && declared_delimiter(line)) continue;
    if (row.marked) {
      split(line, delimiter, fields);
      row.comment = line.substr(
          std::min(line.find_first_not_of("#%", line.find_first_of("#%")), line.size()));
    } else if (!splitter.split_record(line, lines, fields)) {
      fields = {"\""};  // It counts against this delimiter.
    }
    if (fields.empty()) continue;
    row.fields.assign(fields.begin(), fields.end());
    unmarked += !row.marked;
    sample.rows.push_back(std::move(row));
  }
  lines.rewind();
  return sample;
}

/// Marked lines have a say only if there is nothing else.
template <typename Predicate>
std::int64_t count_rows(const Sample& sample, const Predicate& predicate) {
  const bool all_marked = std::ranges::all_of(sample.rows, &SampleRow::marked);
  return std::ranges::count_if(sample.rows, [&](const SampleRow& row) {
    return (all_marked || !row.marked) && predicate(row.fields);
  });
}

using Row = std::vector<std::string>;

std::int64_t rows_split(const Sample& sample) {
  return count_rows(sample, [](const Row& row) { return row.size() >= 2; });
}

/// Rows such as "1 2 0,5" and NetworkX's "a b {'x': 1, 'y': 2}", which hold another delimiter.
bool blanks_are_certain(const Sample& blanks) {
  return count_rows(blanks, [](const Row& row) {
           if (row.size() > 2 && row[2].starts_with('{')) return false;
           return row.size() < 2 || !parse_integer(row[0]) || !parse_integer(row[1]);
         }) == 0;
}

bool commas_are_decimal_marks(const Sample& semicolons) {
  return count_rows(semicolons, [](const Row& row) {
           return std::ranges::any_of(row, [](const std::string& field) {
             return field.find(',') != std::string::npos && !is_number(field);
           });
         }) == 0;
}

/// Splitting at blanks would lose an empty cell, or cut a later cell that has a space.
bool tabs_say_more(const Sample& tabs) {
  return count_rows(tabs, [](const Row& row) {
           if (row[0].find(' ') != std::string::npos) return false;
           return std::ranges::any_of(row, [](const std::string& field) {
             return field.empty() || field.find(' ') != std::string::npos;
           });
         }) > 0;
}

/// Some lines have a tab where others have a space.
bool tabs_mix_with_spaces(const Sample& tabs, const Sample& blanks) {
  if (rows_split(blanks) <= rows_split(tabs)) return false;
  const std::size_t width = blanks.rows.back().fields.size();
  return count_rows(blanks, [&](const Row& row) { return row.size() != width; }) == 0;
}

/// An object with a key, or an array of objects, strings or numbers. {GUID} and [[Page]] are names.
bool is_json(std::string_view start) {
  std::string text(start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  std::erase_if(text, [](unsigned char letter) { return letter <= ' '; });
  const std::size_t brackets = std::min(text.find_first_not_of('['), text.size());
  const std::string_view rest = std::string_view(text).substr(brackets);
  if (rest.starts_with("{\"")) return true;
  const std::size_t digits = rest.find_first_not_of("-.0123456789");
  return brackets > 0 &&
         (rest.starts_with('"') || (digits > 0 && digits < rest.size() && rest[digits] == ','));
}

}  // namespace

std::string TextOptions::advice(std::string_view words) const {
  return flag_prefix.empty() ? "" : "; " + fmt::format(fmt::runtime(words), flag_prefix);
}

bool is_marked_line(std::string_view line) {
  while (line.starts_with(' ')) line.remove_prefix(1);
  return has_comment_mark(line);
}

std::optional<char> declared_delimiter(std::string_view line) {
  if (line.size() == 5 && line.starts_with("sep=")) return line[4];
  return std::nullopt;
}

Sample take_sample(Lines& lines, const TextOptions& options) {
  std::optional<char> delimiter = options.delimiter;
  if (std::string_view first; !delimiter && lines.next(first)) {
    delimiter = declared_delimiter(first);
  }
  if (delimiter) return sample_with(lines, *delimiter, options);

  Sample blanks = sample_with(lines, kBlanks, options);
  const Sample tabs = sample_with(lines, '\t', options);
  const Sample semicolons = sample_with(lines, ';', options);
  const Sample commas = sample_with(lines, ',', options);
  const Sample* best = &tabs;
  for (const Sample* other : {&semicolons, &commas}) {
    if (rows_split(*other) > rows_split(*best)) best = other;
  }
  const bool tabs_fit = best == &tabs;
  if (rows_split(*best) == 0 || 2 * rows_split(*best) < rows_split(blanks) ||
      (blanks_are_certain(blanks) && !(tabs_fit && tabs_say_more(tabs))) ||
      (tabs_fit && tabs_mix_with_spaces(tabs, blanks))) {
    return blanks;
  }
  require(best != &semicolons || rows_split(commas) < rows_split(semicolons) ||
              commas_are_decimal_marks(semicolons),
          "{}: commas and semicolons both split every row{}", lines.name(),
          options.advice("choose one with {0}delimiter"));
  return *best;
}

void refuse_other_formats(Input& input, const TextOptions& options) {
  const std::string_view start = input.peek(256);
  // PAR1 is also a gene.
  const bool binary = std::ranges::any_of(
      start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); });
  const char* format = nullptr;
  if (binary && start.starts_with("PAR1")) format = "Parquet";
  if (binary && start.starts_with("ARROW1")) format = "Arrow (Feather)";
  if (!options.delimiter && is_json(start)) format = "JSON";
  if (format == nullptr) return;
  fail("{}: this is {}, which hopvec does not read; export the table as CSV", input.name(), format);
}

}  // namespace hopvec::io
