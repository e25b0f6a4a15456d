#include "host/io/name_table.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <iterator>

#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

/// Apostrophes in front count too, so that escaping can always be undone.
bool is_formula(std::string_view name) {
  const std::size_t first = name.find_first_not_of("' \t\r\n");
  if (first == std::string_view::npos || (name.starts_with('-') && is_number(name))) return false;
  return std::string_view("=+-@").find(name[first]) != std::string_view::npos;
}

}  // namespace

std::string csv_field(std::string_view name) {
  std::string text = std::string(is_formula(name) ? 1 : 0, '\'').append(name);
  if (text.find_first_of(",;\"#% \t\r\n") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, 0);
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

std::string_view unescape_formula(std::string_view field) {
  return field.starts_with('\'') && is_formula(field.substr(1)) ? field.substr(1) : field;
}

NameTable::NameTable(const std::filesystem::path& path, std::string_view csv_header)
    : out_(path), csv_(extension_of(path) == ".csv") {
  if (csv_ && !csv_header.empty()) out_.write(std::string(csv_header) + '\n');
}

void NameTable::check(const Names& names) const {
  if (!csv_) check_names(names, "\t\n\r", "a tab-separated file", "write a .csv file instead");
}

void NameTable::write(std::span<const std::string_view> cells) {
  for (const std::string_view& cell : cells) {
    out_.write(field(cell));
    out_.write(&cell == &cells.back() ? "\n" : separator_);
  }
}

void NameTable::write(std::string_view node, double number) {
  out_.write(fmt::format("{}{}{}\n", field(node), separator_, number));
}

void NameTable::write(const Names& nodes, const Names& columns, const HostMatrix<>& values) {
  constexpr std::int64_t kCellBytes = 12;
  out_.write(kCsvNodeColumn);
  for (const std::string& name : columns) out_.write(std::string(separator_) + field(name));
  out_.write("\n");
  const auto append = [&](std::int64_t row, std::string& text) {
    text += field(nodes[row]);
    for (std::int64_t col = 0; col < values.cols; ++col) {
      fmt::format_to(std::back_inserter(text), "{}{}", separator_[0], values(row, col));
    }
    text += '\n';
  };
  out_.write_rows(values.rows, kCellBytes * (values.cols + 1), append);
}

}  // namespace hopvec::io
