#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace hopvec::io {

/// A named stream of bytes that can be looked at before it is read.
class Input {
 public:
  /// Gives up to the span's size of bytes, and none only at the end.
  using Source = std::function<std::size_t(std::span<char>)>;

  /// Decompresses gzip. "-" is standard input.
  static Input open(const std::filesystem::path& path);
  Input(std::string name, Source source, std::size_t stored_bytes = 0)
      : name_(std::move(name)), source_(std::move(source)), stored_bytes_(stored_bytes) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The size of the file, which may be compressed, or 0 for a pipe. It only says what to reserve.
  [[nodiscard]] std::size_t stored_bytes() const { return stored_bytes_; }
  /// The next `size` bytes, or all that are left. They stay unread.
  std::string_view peek(std::size_t size);
  /// Fills `bytes` unless the stream ends first, and returns the count.
  std::size_t read(std::span<char> bytes);
  /// Up to `size` bytes. Memory grows with what arrives, so `size` may come from a file's header.
  std::string read_string(std::size_t size = SIZE_MAX);

 private:
  std::size_t read_source(std::span<char> bytes);

  std::string name_;
  Source source_;
  std::size_t stored_bytes_;
  std::string peeked_;
  std::size_t peeked_read_ = 0;
};

}  // namespace hopvec::io
