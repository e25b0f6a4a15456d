#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "host/io/names.hpp"
#include "host/runtime/output_file.hpp"

struct z_stream_s;

namespace hopvec::io {

/// A buffered OutputFile. It is compressed if its name ends in .gz, and "-" is standard output.
class Output {
 public:
  explicit Output(const std::filesystem::path& path);

  void write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= kBufferBytes) flush(false);
  }
  /// With the fewest digits that read back as the same bits.
  void write(std::span<const float> values, char separator);
  void commit();

 private:
  static constexpr std::size_t kBufferBytes = 1 << 18;

  void flush(bool last);

  OutputFile file_;
  std::shared_ptr<z_stream_s> gzip_;
  std::string buffer_;
};

/// Throws Error if a name holds one of the `forbidden` characters. The message says that `format`
/// cannot hold it, and ends with `advice`.
void check_names(const Names& names, std::string_view forbidden, std::string_view format,
                 std::string_view advice);

/// What readers of word2vec's files and walks split at.
inline constexpr std::string_view kWhiteSpace = " \t\n\r\v\f";

}  // namespace hopvec::io
