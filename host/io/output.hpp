#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "host/io/names.hpp"
#include "host/runtime/output_file.hpp"

namespace hopvec::io {

/// A buffered OutputFile. It is compressed if its name ends in .gz, and "-" is standard output.
class Output {
 public:
  explicit Output(const std::filesystem::path& path);

  void write(std::string_view bytes);
  /// Writes what `append` adds to a text for each of `count` rows, of about `row_bytes` each. It is
  /// called on several threads at once.
  void write_rows(std::int64_t count, std::int64_t row_bytes,
                  const std::function<void(std::int64_t row, std::string& text)>& append);
  [[nodiscard]] bool can_overwrite() const { return !gzip_ && !file_.is_stream(); }
  void overwrite(std::size_t offset, std::string_view bytes);
  void commit();

 private:
  void write_unbuffered(std::string_view bytes);
  void flush();
  /// Compresses a piece if need be, on any thread, and returns the step that writes it.
  std::function<void()> prepare(std::string piece);

  OutputFile file_;
  bool gzip_;
  std::string buffer_;
  /// Of what has been compressed, for gzip's trailer.
  std::uint32_t checksum_ = 0;
  std::uint32_t length_ = 0;
};

/// Throws Error if a name holds one of the `forbidden` characters. The message says that `format`
/// cannot hold it, and ends with `advice`.
void check_names(const Names& names, std::string_view forbidden, std::string_view format,
                 std::string_view advice);

/// What readers of word2vec's files and walks split at.
inline constexpr std::string_view kWhiteSpace = " \t\n\r\v\f";

}  // namespace hopvec::io
