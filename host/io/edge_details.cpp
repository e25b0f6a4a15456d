#include "host/io/edge_details.hpp"

#include <cmath>
#include <cstring>
#include <ctime>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

constexpr std::string_view kTimes = "but must be a number or a date such as 2024-03-09 14:30:00";

/// A number, or the seconds of a date in ISO 8601.
std::optional<double> parse_time(std::string_view cell) {
  if (const auto number = parse_with_either_mark(cell)) {
    return std::isfinite(*number) ? number : std::nullopt;
  }
  const std::string text(cell);
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d", &parts);
  if (rest == nullptr || text.find('-') != 4) return std::nullopt;
  if (*rest == 'T' || *rest == ' ') rest = strptime(rest + 1, "%H:%M", &parts);
  double seconds = 0;
  if (rest != nullptr && *rest == ':') {
    const std::string_view digits(rest + 1, std::strspn(rest + 1, "0123456789."));
    seconds = parse_real(digits).value_or(NAN);
    rest = digits.end();
  }
  if (rest != nullptr && *rest != '\0') rest = strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0' || std::isnan(seconds)) return std::nullopt;
  seconds -= static_cast<double>(parts.tm_gmtoff);
  return seconds + static_cast<double>(timegm(&parts));
}

void check_columns(const EdgeColumns& columns, const std::string& file) {
  for (const auto& column : {columns.relation, columns.time}) {
    require(!column || (column != columns.source && column != columns.target &&
                        column != columns.weight && columns.relation != columns.time),
            "{}: the source, target, weight, relation and time need a column each", file);
  }
}

void name_relations(NameCollector& names, EdgeDetails& details) {
  details.relation_names = names.finish();
  names.keys_to_ids(details.relations);
}

}  // namespace

DetailReader::DetailReader(const EdgeColumns& columns, const GraphOptions& options,
                           NamedEdges& edges)
    : columns_(columns),
      keeps_lines_(options.keeps_lines),
      keeps_rows_(options.keeps_rows),
      details_(edges.details) {
  check_columns(columns, edges.file);
}

void DetailReader::read(Table& row, Part& part) const {
  if (columns_.relation) part.relations.add(relations_, row.name(*columns_.relation, "relation"));
  if (columns_.time) {
    const std::string_view cell = row.name(*columns_.time, "time");
    const std::optional<double> time = parse_time(cell);
    if (!time) row.lines().fail("the time is {}, {}", shown(cell), kTimes);
    part.rest.times.push_back(*time);
  }
  if (keeps_lines_) part.rest.lines.push_back(row.lines().number());
  if (keeps_rows_) part.rest.rows.emplace_back(row.cells().begin(), row.cells().end());
}

void DetailReader::take(Part& part, std::int64_t shift, double growth) {
  for (std::int64_t& line : part.rest.lines) line += shift;
  append(details_.relations, part.relations.settle(relations_), growth);
  append(details_.times, part.rest.times, growth);
  append(details_.lines, part.rest.lines, growth);
  append(details_.rows, part.rest.rows, growth);
}

void DetailReader::finish() {
  name_relations(relations_, details_);
}

void read_details(const EdgeColumns& columns, NamedEdges& edges,
                  const std::function<std::string(std::int64_t, std::size_t)>& cell) {
  if (!columns.relation && !columns.time) return;
  check_columns(columns, edges.file);
  NameCollector relations;
  for (std::int64_t edge = 0; edge < std::ssize(edges.list.sources); ++edge) {
    if (columns.relation) {
      const std::string name = cell(edge, *columns.relation);
      if (name.empty()) fail("{}: the relation is missing", edges.place_of(edge));
      edges.details.relations.push_back(relations.key(name));
    }
    if (!columns.time) continue;
    const std::string text = cell(edge, *columns.time);
    const std::optional<double> time = parse_time(text);
    if (!time) fail("{}: the time is {}, {}", edges.place_of(edge), shown(text), kTimes);
    edges.details.times.push_back(*time);
  }
  name_relations(relations, edges.details);
}

}  // namespace hopvec::io
