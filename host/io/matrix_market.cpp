#include <cmath>

#include "host/io/entries.hpp"
#include "host/io/records.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// Returns whether the matrix is skew-symmetric.
bool read_banner(Lines& lines, Entries& matrix) {
  std::string_view line;
  while (lines.next(line) && line.find('%') == std::string_view::npos) continue;
  const std::string banner = lower_case(line);
  Fields fields;
  split(banner, kBlanks, fields);
  if (fields.size() != 5 || fields[1] != "matrix") {
    lines.fail("expected a line such as \"%%MatrixMarket matrix coordinate real general\"");
  }
  const auto expect_one_of = [&](std::string_view word, std::string_view words) {
    if (words.find(fmt::format(" {} ", word)) != std::string_view::npos) return;
    lines.fail("hopvec cannot read a {} matrix; it reads:{}", shown(word),
               words.substr(0, words.size() - 1));
  };
  expect_one_of(fields[2], " coordinate array ");
  matrix.dense = fields[2] == "array";
  expect_one_of(fields[3], matrix.dense ? " real double integer unsigned-integer "
                                        : " real double integer unsigned-integer pattern ");
  expect_one_of(fields[4], " general symmetric skew-symmetric ");
  matrix.pattern = fields[3] == "pattern";
  matrix.symmetric = fields[4] == "symmetric";
  return fields[4] == "skew-symmetric";
}

bool next_row(FieldLines& lines) {
  while (lines.next_fields()) {
    if (!lines.fields[0].starts_with('%')) return true;
  }
  return false;
}

std::int64_t integer(const FieldLines& lines, std::size_t field) {
  const auto number = parse_integer(lines.fields[field]);
  if (!number) lines.fail("{} is not a 64-bit whole number", shown(lines.fields[field]));
  return *number;
}

/// Returns how many entries follow.
std::int64_t read_sizes(FieldLines& lines, bool skew, Entries& matrix) {
  require(next_row(lines), "{}: the line of sizes is missing", lines.name());
  lines.expect(matrix.dense ? 2 : 3);
  const std::int64_t rows = matrix.rows = integer(lines, 0);
  const std::int64_t cols = matrix.cols = integer(lines, 1);
  const bool triangle = matrix.symmetric || skew;
  if (triangle && rows != cols) lines.fail("a symmetric matrix cannot be {} x {}", rows, cols);
  check_declared_size(lines.name(), rows, cols, matrix.dense ? INT32_MAX : integer(lines, 2));
  if (!matrix.dense) return integer(lines, 2);
  check_declared_size(lines.name(), rows, cols, rows * cols);
  return triangle ? rows * (skew ? rows - 1 : rows + 1) / 2 : rows * cols;
}

}  // namespace

bool is_matrix_market(Input& input) {
  const std::string start = lower_case(input.peek(64));
  const std::size_t banner = start.find_first_not_of("\xEF\xBB\xBF \t\r\n%");
  return banner != std::string::npos && banner > 0 && start[banner - 1] == '%' &&
         start.compare(banner, 12, "matrixmarket") == 0;
}

Entries read_matrix_market(Input& input, bool negative_values) {
  FieldLines lines(input);
  Entries matrix;
  const bool skew = read_banner(lines, matrix);
  const std::int64_t declared = read_sizes(lines, skew, matrix);
  std::int64_t found = 0;
  std::int64_t row = skew ? 1 : 0;
  for (std::int64_t col = 0; next_row(lines); ++found) {
    if (found == declared) lines.fail("more than the {} entries that were declared", declared);
    lines.expect(matrix.dense ? 1 : matrix.pattern ? 2 : 3);
    if (!matrix.dense) {
      row = integer(lines, 0);
      col = integer(lines, 1);
      if (row < 1 || row > matrix.rows || col < 1 || col > matrix.cols) {
        lines.fail("({}, {}) is outside the {} x {} matrix, whose indices start at 1", row, col,
                   matrix.rows, matrix.cols);
      }
      --row;
      --col;
    }
    const float value = matrix.pattern ? 1 : lines.real(lines.fields.size() - 1);
    matrix.underflow = matrix.underflow || underflowed(value, lines.fields.back());
    if (!negative_values && (value < 0 || (skew && value > 0))) {
      lines.fail("the weight is {}, but must not be negative", -std::abs(value));
    }
    matrix.add(row, col, value);
    if (skew && row != col) matrix.add(col, row, -value);
    // Arrays run down each column, from the diagonal if they hold one triangle.
    if (!matrix.dense || ++row < matrix.rows) continue;
    ++col;
    row = skew ? col + 1 : matrix.symmetric ? col : 0;
  }
  require(found == declared, "{}: it declares {} entries but holds {}; is it cut short?",
          lines.name(), declared, found);
  return matrix;
}

}  // namespace hopvec::io
