#include "host/io/name_table.hpp"

#include "host/io/csv_name.hpp"
#include "host/io/text.hpp"

namespace hopvec::io {

NameTable::NameTable(const std::filesystem::path& path, std::string_view csv_header)
    : out_(path), csv_(extension_of(path) == ".csv") {
  if (csv_) out_.write(std::string(csv_header) + '\n');
}

void NameTable::check(const Names& names) const {
  if (!csv_) check_names(names, "\t\n\r", "a tab-separated file", "write a .csv file instead");
}

void NameTable::write(std::initializer_list<std::string_view> cells) {
  for (const std::string_view& cell : cells) {
    csv_ ? out_.write(csv_field(cell)) : out_.write(cell);
    out_.write(&cell + 1 == cells.end() ? "\n" : csv_ ? "," : "\t");
  }
}

}  // namespace hopvec::io
