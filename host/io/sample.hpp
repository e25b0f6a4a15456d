// The first rows of a text table, from which its delimiter and header are worked out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/io/lines.hpp"

namespace hopvec::io {

/// What is unset is worked out from the file.
struct TextOptions {
  std::optional<char> delimiter = {};  ///< A space stands for any run of spaces and tabs.
  std::optional<bool> header = {};
  std::optional<bool> comments = {};  ///< Whether lines that start with # or % are comments.
  bool quotes = true;
  /// What starts the flags that set these for this file, such as "--labels-". Empty if none do.
  std::string flag_prefix = {};

  /// For the end of a message: "; " and `words`, with the prefix for each {0}. Empty if no flags
  /// apply, so that no message recommends one that cannot help.
  [[nodiscard]] std::string advice(std::string_view words) const;
};

struct SampleRow {
  std::int64_t line = 0;
  std::vector<std::string> fields = {};
  bool marked = false;       ///< The line starts with # or %.
  std::string comment = {};  ///< What follows the marks.
};

struct Sample {
  char delimiter = 0;
  std::vector<SampleRow> rows = {};  ///< None is blank.
};

inline bool has_comment_mark(std::string_view text) {
  return text.starts_with('#') || text.starts_with('%');
}

/// `line` starts with a mark, after any spaces.
bool is_marked_line(std::string_view line);

/// The delimiter that a spreadsheet's first line "sep=;" declares.
std::optional<char> declared_delimiter(std::string_view line);

/// Leaves `lines` at its start. Throws Error if two delimiters fit equally well.
Sample take_sample(Lines& lines, const TextOptions& options);

/// Throws Error, naming the format, if what should be a table is JSON, Parquet or Arrow. A given
/// delimiter says that text is a table, however it starts.
void refuse_other_formats(Input& input, const TextOptions& options);

}  // namespace hopvec::io
