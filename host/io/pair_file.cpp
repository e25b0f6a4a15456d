#include "host/io/pair_file.hpp"

#include "host/io/csv_name.hpp"
#include "host/io/text.hpp"

namespace hopvec::io {

PairFile::PairFile(const std::filesystem::path& path, std::string_view csv_header)
    : out_(path), csv_(extension_of(path) == ".csv") {
  if (csv_) out_.write(std::string(csv_header) + '\n');
}

void PairFile::check(const Names& names) const {
  if (!csv_) check_names(names, "\t\n\r", "a tab-separated file", "write a .csv file instead");
}

void PairFile::write(std::string_view first, std::string_view second) {
  if (csv_) return out_.write(csv_field(first) + ',' + csv_field(second) + '\n');
  for (const std::string_view piece : {first, {"\t"}, second, {"\n"}}) out_.write(piece);
}

}  // namespace hopvec::io
