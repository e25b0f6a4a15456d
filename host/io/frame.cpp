#include "host/io/frame.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/io/edge_details.hpp"
#include "host/io/node_table.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

std::int64_t place_of(const FrameColumn& column, std::int64_t row) {
  return column.picks == nullptr ? row : column.picks[row];
}

std::string_view name_at(const Frame& frame, std::size_t column, std::int64_t row,
                         std::string& room) {
  const std::string_view name = frame.columns[column].text(row, room);
  if (name.empty()) {
    fail("{}, row {}: column {} names no node", frame.name, row, shown(frame.columns[column].name));
  }
  return name;
}

/// The first rows as CSV, from which a file's rules choose the columns.
Input first_rows(const Frame& frame) {
  constexpr std::int64_t kRows = 1000;
  constexpr std::size_t kLongestCell = 200;
  std::string csv;
  std::string room;
  for (std::int64_t row = -1; row < std::min(frame.rows, kRows); ++row) {
    for (const FrameColumn& column : frame.columns) {
      csv += '"';
      for (const char letter : row < 0 ? std::string_view(column.name)
                                       : column.text(row, room).substr(0, kLongestCell)) {
        if (letter == '"') csv += letter;
        csv += static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
      }
      csv += "\",";
    }
    csv.back() = '\n';
  }
  return {frame.name, [csv = std::move(csv), done = std::size_t{0}](std::span<char> bytes) mutable {
            const std::size_t count = csv.copy(bytes.data(), bytes.size(), done);
            done += count;
            return count;
          }};
}

void add_end(const Frame& frame, std::size_t column, std::int64_t row, const NameCollector& names,
             KeyList& keys) {
  const FrameColumn& ends = frame.columns[column];
  const auto* integers = std::get_if<const std::int64_t*>(&ends.values);
  if (integers != nullptr && ends.picks == nullptr) return keys.add(names, (*integers)[row]);
  constexpr std::int64_t kAhead = 8;
  std::string room;
  if (std::holds_alternative<Texts>(ends.values) && row + 2 * kAhead < frame.rows) {
    names.prefetch(ends.text(row + 2 * kAhead, room), ends.text(row + kAhead, room));
  }
  keys.add(names, name_at(frame, column, row, room));
}

float weight_at(const Frame& frame, std::size_t column, std::int64_t row, bool may_be_negative) {
  const FrameColumn& weights = frame.columns[column];
  const double given = weights.number(row).value_or(NAN);
  const auto weight = static_cast<float>(given);
  if (std::isfinite(weight) && (weight != 0 || given == 0) && (weight >= 0 || may_be_negative)) {
    return weight;
  }
  std::string room;
  const std::string_view text = weights.text(row, room);
  fail(
      "{}, row {}: the weight in column {} is {}, but must be a number of 0 or more that fits 32 "
      "bits",
      frame.name, row, shown(weights.name), text.empty() ? "missing" : shown(text));
}

}  // namespace

std::string_view FrameColumn::text(std::int64_t row, std::string& room) const {
  const std::int64_t at = place_of(*this, row);
  if (at < 0) return {};
  if (const auto* texts = std::get_if<Texts>(&values)) {
    return {texts->bytes + texts->bounds[at], texts->bytes + texts->bounds[at + 1]};
  }
  if (const auto* integers = std::get_if<const std::int64_t*>(&values)) {
    return room = std::to_string((*integers)[at]);
  }
  const double real = std::get<const double*>(values)[at];
  return room = std::isnan(real) ? "" : fmt::format("{}", real + 0.0);  // Which turns -0 into 0.
}

std::optional<double> FrameColumn::number(std::int64_t row) const {
  const std::int64_t at = place_of(*this, row);
  if (at < 0) return NAN;
  if (const auto* reals = std::get_if<const double*>(&values)) return (*reals)[at];
  if (const auto* integers = std::get_if<const std::int64_t*>(&values)) {
    return static_cast<double>((*integers)[at]);
  }
  std::string room;
  const std::string_view cell = text(row, room);
  return cell.empty() ? NAN : parse_real(cell);
}

NamedEdges frame_edges(const Frame& frame, GraphOptions options, std::optional<bool> weighted) {
  require(frame.columns.size() >= 2, "{}: it has {}, but an edge needs a source and a target",
          frame.name, counted(std::ssize(frame.columns), "column"));
  Input input = first_rows(frame);
  Table table(input, {.delimiter = ',', .header = true, .comments = false},
              {[&](Cells row) { return is_edge_header(row, options); }});
  require(frame.rows > 0 && table.next(), "{}: it holds no edges", frame.name);
  options.weighted = weighted.value_or(!options.typed && names_weights(table.header())) ||
                     !options.weight_column.empty();
  NamedEdges edges{frame.name};
  const EdgeColumns columns = choose_columns(table, options, edges);
  edges.notes.front().erase(0, edges.notes.front().find("edges from"));
  require(columns.weight_key.empty(), "{}: give the weights a column of their own", frame.name);
  if (columns.may_be_triples) refuse_shape_of_triples(table, columns.target);
  collect_edges(
      frame.rows, edges, [&](std::int64_t row, const NameCollector& names, EdgePart& part) {
        add_end(frame, columns.source, row, names, part.sources);
        add_end(frame, columns.target, row, names, part.targets);
        if (columns.weight) {
          part.weights.push_back(weight_at(frame, *columns.weight, row, options.negative_weights));
        }
      });
  read_details(columns, edges, [&](std::int64_t row, std::size_t column) {
    std::string room;
    return std::string(frame.columns[column].text(row, room));
  });
  refuse_other_kinds(table, columns, options, edges);
  return settled_edges(std::move(edges), options);
}

FeatureCells frame_cells(const Frame& frame) {
  const std::int64_t width = std::ssize(frame.columns) - 1;
  require(frame.rows > 0 && width > 0, "{}: it needs rows, and a column beside the nodes' names",
          frame.name);
  FeatureCells cells{frame.name, std::vector<std::string>(frame.rows), {}, true};
  for_each_item(frame.rows, [&](std::int64_t row) {
    std::string room;
    cells.nodes[row] = name_at(frame, 0, row, room);
  });
  for (const FrameColumn& column : std::span(frame.columns).subspan(1)) {
    cells.columns.push_back({frame.name, column.name, "column " + shown(column.name),
                             names_answers(column.name), "row", column.categorical});
  }
  cells.numbers = {frame.rows, width};
  resize_on_threads(cells.numbers.values, frame.rows * width);
  constexpr std::int64_t kColumnsAtOnce = 8;  // They share a cache line of each row.
  for_each_piece(width, kColumnsAtOnce, [&](std::int64_t first, std::int64_t last) {
    std::string room;
    for (std::int64_t row = 0; row < frame.rows; ++row) {
      for (std::int64_t col = first; col < last; ++col) {
        const FrameColumn& given = frame.columns[col + 1];
        CellColumn& column = cells.columns[col];
        const std::optional<double> number = column.unread ? NAN : given.number(row);
        if (!number) column.add_word(row, std::string(given.text(row, room)), row);
        if (std::isinf(static_cast<float>(cells.numbers(row, col) = number.value_or(NAN)))) {
          fail("{}, row {}: {} has {}, which is no number that fits 32 bits", frame.name, row,
               column.description, shown(given.text(row, room)));
        }
      }
    }
  });
  return cells;
}

NodeValues frame_values(const Frame& frame) {
  NodeValues values{.file = frame.name, .unit = "row"};
  std::string room;
  for (std::int64_t row = 0; row < frame.rows; ++row) {
    std::string value(frame.columns.at(1).text(row, room));
    if (value.empty()) continue;
    values.rows.push_back({std::string(name_at(frame, 0, row, room)), std::move(value), row});
  }
  return values;
}

}  // namespace hopvec::io
