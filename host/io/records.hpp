// Cuts lines into fields. libcsv reads each record that has a quoted field.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/lines.hpp"

namespace hopvec::io {

using Fields = std::vector<std::string_view>;

/// As a delimiter: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

/// Splits at every delimiter. Blanks around a field and empty fields at the end are dropped.
void split(std::string_view line, char delimiter, Fields& fields);

/// For the formats that have neither quotes nor a header. Each Error names the line.
class FieldLines : public Lines {
 public:
  using Lines::Lines;

  Fields fields;

  /// Moves to the next line that has any fields between blanks, or else also between commas.
  bool next_fields(bool commas = false);
  void expect(std::size_t count) const;
  /// Throws Error unless fp32 can hold it.
  [[nodiscard]] float real(std::size_t field) const;

 private:
  std::string without_commas_;
};

class RecordSplitter {
 public:
  RecordSplitter(char delimiter, bool quotes) : delimiter_(delimiter), quotes_(quotes) {}

  /// Splits the record that starts with `line`, reading on if a quoted field holds a line break.
  /// NetworkX's {...} at its end is one field.
  /// Returns false if its quotes are malformed. The fields are valid until the next call.
  [[nodiscard]] bool split_record(std::string_view line, Lines& lines, Fields& fields);

 private:
  bool split_fields(std::string_view line, Lines& lines, Fields& fields);
  bool split_quoted(std::string_view line, Lines& lines, Fields& fields);

  char delimiter_;
  bool quotes_;
  std::vector<std::string> unquoted_;
  std::string attributes_;
};

/// The dictionary that NetworkX writes after each edge: {'weight': 3, 'kind': 'road'}.
inline bool starts_attributes(std::string_view text) {
  return text == "{}" || text.starts_with("{'") || text.starts_with("{\"");
}

/// The value of `key`, without quotes or a wrapper such as np.float64(). Throws Error, naming the
/// latest of `lines`, if the dictionary is not closed.
std::optional<std::string_view> find_attribute(std::string_view dictionary, std::string_view key,
                                               const Lines& lines);

}  // namespace hopvec::io
