#include "host/io/probability_file.hpp"

#include <fmt/format.h>

#include <iterator>

#include "host/io/csv_name.hpp"
#include "host/io/text.hpp"

namespace hopvec::io {

ProbabilityFile::ProbabilityFile(const std::filesystem::path& path)
    : out_(path), csv_(extension_of(path) == ".csv") {}

void ProbabilityFile::check(const Names& names) const {
  if (!csv_) check_names(names, "\t\n\r", "a tab-separated file", "write a .csv file instead");
}

void ProbabilityFile::write(const Names& nodes, const Names& classes,
                            const HostMatrix<>& probabilities) {
  constexpr std::int64_t kCellBytes = 12;
  const char separator = csv_ ? ',' : '\t';
  const auto field = [&](const std::string& name) { return csv_ ? csv_field(name) : name; };
  std::string header(kCsvNodeColumn);
  for (const std::string& name : classes) header += separator + field(name);
  out_.write(header + '\n');
  const auto append = [&](std::int64_t row, std::string& text) {
    text += field(nodes[row]);
    for (std::int64_t col = 0; col < probabilities.cols; ++col) {
      fmt::format_to(std::back_inserter(text), "{}{}", separator, probabilities(row, col));
    }
    text += '\n';
  };
  out_.write_rows(probabilities.rows, kCellBytes * (probabilities.cols + 1), append);
  out_.commit();
}

}  // namespace hopvec::io
