#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "host/io/output.hpp"

namespace hopvec::io {

/// A table of names, such as edges or labels: CSV with a header if its name ends in .csv,
/// and otherwise tab-separated with none.
class NameTable {
 public:
  NameTable(const std::filesystem::path& path, std::string_view csv_header);

  /// Throws Error if the file cannot hold a name.
  void check(const Names& names) const;
  void write(std::initializer_list<std::string_view> cells);
  void commit() { out_.commit(); }

 private:
  Output out_;
  bool csv_;
};

}  // namespace hopvec::io
