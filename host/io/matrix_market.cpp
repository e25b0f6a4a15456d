#include <cmath>

#include "host/io/entries.hpp"
#include "host/io/records.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

class Reader {
 public:
  Reader(Input& input, bool negative_values) : lines_(input), negative_values_(negative_values) {}

  Entries read() && {
    read_banner();
    const std::int64_t declared = read_sizes();
    std::int64_t found = 0;
    for (; next_row(); ++found) {
      if (found == declared) lines_.fail("more than the {} entries that were declared", declared);
      matrix_.dense ? read_array_entry() : read_coordinate_entry();
    }
    require(found == declared, "{}: it declares {} entries but holds {}; is it cut short?",
            lines_.name(), declared, found);
    return std::move(matrix_);
  }

 private:
  void read_banner() {
    std::string_view line;
    while (lines_.next(line) && line.find('%') == std::string_view::npos) continue;
    const std::string banner = lower_case(line);
    split(banner, kBlanks, fields_);
    if (fields_.size() != 5 || fields_[1] != "matrix") {
      lines_.fail("expected a line such as \"%%MatrixMarket matrix coordinate real general\"");
    }
    expect_one_of(fields_[2], " coordinate array ");
    matrix_.dense = fields_[2] == "array";
    expect_one_of(fields_[3], matrix_.dense ? " real double integer unsigned-integer "
                                            : " real double integer unsigned-integer pattern ");
    expect_one_of(fields_[4], " general symmetric skew-symmetric ");
    matrix_.pattern = fields_[3] == "pattern";
    matrix_.symmetric = fields_[4] == "symmetric";
    skew_ = fields_[4] == "skew-symmetric";
    next_row_ = skew_ ? 1 : 0;
  }

  void expect_one_of(std::string_view word, std::string_view words) const {
    if (words.find(fmt::format(" {} ", word)) != std::string_view::npos) return;
    lines_.fail("hopvec cannot read a {} matrix; it reads:{}", shown(word),
                words.substr(0, words.size() - 1));
  }

  std::int64_t read_sizes() {
    require(next_row(), "{}: the line of sizes is missing", lines_.name());
    expect_fields(matrix_.dense ? 2 : 3);
    const std::int64_t rows = matrix_.rows = integer(0);
    const std::int64_t cols = matrix_.cols = integer(1);
    const bool triangle = matrix_.symmetric || skew_;
    if (triangle && rows != cols) lines_.fail("a symmetric matrix cannot be {} x {}", rows, cols);
    check_declared_size(lines_.name(), rows, cols, matrix_.dense ? INT32_MAX : integer(2));
    if (!matrix_.dense) return integer(2);
    check_declared_size(lines_.name(), rows, cols, rows * cols);
    return triangle ? rows * (skew_ ? rows - 1 : rows + 1) / 2 : rows * cols;
  }

  bool next_row() {
    for (std::string_view line; lines_.next(line);) {
      split(line, kBlanks, fields_);
      if (!fields_.empty() && !fields_[0].starts_with('%')) return true;
    }
    return false;
  }

  void read_coordinate_entry() {
    expect_fields(matrix_.pattern ? 2 : 3);
    const std::int64_t row = integer(0);
    const std::int64_t col = integer(1);
    if (row < 1 || row > matrix_.rows || col < 1 || col > matrix_.cols) {
      lines_.fail("({}, {}) is outside the {} x {} matrix, whose indices start at 1", row, col,
                  matrix_.rows, matrix_.cols);
    }
    add(row - 1, col - 1, matrix_.pattern ? 1 : value(2));
  }

  /// Arrays run down each column, from the diagonal if they hold one triangle.
  void read_array_entry() {
    expect_fields(1);
    add(next_row_, next_col_, value(0));
    if (++next_row_ < matrix_.rows) return;
    ++next_col_;
    next_row_ = skew_ ? next_col_ + 1 : matrix_.symmetric ? next_col_ : 0;
  }

  void add(std::int64_t row, std::int64_t col, float value) {
    if (!negative_values_ && (value < 0 || (skew_ && value > 0))) {
      lines_.fail("the weight is {}, but must not be negative", -std::abs(value));
    }
    matrix_.add(row, col, value);
    if (skew_ && row != col) matrix_.add(col, row, -value);
  }

  void expect_fields(std::size_t count) const {
    if (fields_.size() != count) {
      lines_.fail("expected {}, but found {}", counted(count, "field"), fields_.size());
    }
  }

  [[nodiscard]] std::int64_t integer(std::size_t field) const {
    const auto number = parse_integer(fields_[field]);
    if (!number) lines_.fail("{} is not a 64-bit whole number", shown(fields_[field]));
    return *number;
  }

  float value(std::size_t field) {
    const float number = finite_number(fields_[field], lines_);
    matrix_.underflow = matrix_.underflow || underflowed(number, fields_[field]);
    return number;
  }

  Lines lines_;
  bool negative_values_;
  Fields fields_;
  Entries matrix_;
  bool skew_ = false;
  std::int64_t next_row_ = 0;
  std::int64_t next_col_ = 0;
};

}  // namespace

bool is_matrix_market(Input& input) {
  const std::string start = lower_case(input.peek(64));
  const std::size_t banner = start.find_first_not_of("\xEF\xBB\xBF \t\r\n%");
  return banner != std::string::npos && banner > 0 && start[banner - 1] == '%' &&
         start.compare(banner, 12, "matrixmarket") == 0;
}

Entries read_matrix_market(Input& input, bool negative_values) {
  return Reader(input, negative_values).read();
}

}  // namespace hopvec::io
