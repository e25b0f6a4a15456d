#pragma once

#include <filesystem>
#include <string_view>

#include "host/io/output.hpp"

namespace hopvec::io {

/// A table of two columns, such as edges or labels: CSV with a header if its name ends in .csv,
/// and otherwise tab-separated with none.
class PairFile {
 public:
  PairFile(const std::filesystem::path& path, std::string_view csv_header);

  /// Throws Error if the file cannot hold a name.
  void check(const Names& names) const;
  void write(std::string_view first, std::string_view second);
  void commit() { out_.commit(); }

 private:
  Output out_;
  bool csv_;
};

}  // namespace hopvec::io
