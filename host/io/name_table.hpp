// Names in the tables that hopvec writes, which people open in spreadsheets.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "hopvec/buffer.hpp"
#include "host/io/output.hpp"

namespace hopvec::io {

inline constexpr std::string_view kCsvNodeColumn = "node";

/// Quoted if need be, and behind an apostrophe if a spreadsheet would run it as a formula.
std::string csv_field(std::string_view name);
/// Takes that apostrophe away again.
std::string_view unescape_formula(std::string_view field);

/// Such as edges or labels. It is CSV if its name ends in .csv, and otherwise tab-separated.
class NameTable {
 public:
  /// Only CSV gets the header.
  explicit NameTable(const std::filesystem::path& path, std::string_view csv_header = {});

  /// Throws Error if the file cannot hold a name.
  void check(const Names& names) const;
  void write(std::span<const std::string_view> cells);
  void write(std::initializer_list<std::string_view> cells) { write(std::span(cells)); }
  [[nodiscard]] bool is_csv() const { return csv_; }
  void write(std::string_view node, double number);
  /// A header that names the columns, then a row for each node.
  void write(const Names& nodes, const Names& columns, const HostMatrix<>& values);
  void commit() { out_.commit(); }

 private:
  [[nodiscard]] std::string field(std::string_view name) const {
    return csv_ ? csv_field(name) : std::string(name);
  }

  Output out_;
  bool csv_;
  std::string_view separator_ = csv_ ? "," : "\t";
};

}  // namespace hopvec::io
