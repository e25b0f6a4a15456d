#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/input.hpp"

namespace hopvec::io {

inline constexpr std::size_t kLongestLine = std::size_t{64} << 20;

/// Cuts text into lines at LF, CRLF or CR, and drops byte-order marks.
class Lines {
 public:
  explicit Lines(Input& input) : input_(input) {}
  /// Reads a piece of what is ahead of `whole`, and numbers its lines as if they came next.
  Lines(const Lines& whole, std::string_view piece)
      : input_(whole.input_), buffer_(piece), number_(whole.number_), exhausted_(true) {}

  /// `line` is valid until the next call. Throws Error on a NUL or a line past kLongestLine.
  bool next(std::string_view& line);
  /// Of the latest line, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }

  /// The text ahead that has been read already.
  [[nodiscard]] std::string_view ahead() const {
    return std::string_view(buffer_).substr(position_);
  }
  /// Reads on, and cuts the whole lines ahead into about `count` pieces of about `bytes` each.
  std::vector<std::string_view> pieces_ahead(std::size_t count, std::size_t bytes);
  /// Passes over `count` whole lines ahead, which end before `end`.
  void skip_to(const char* end, std::int64_t count) {
    position_ = end - buffer_.data();
    number_ += count;
  }

  /// Between these two calls, the start of the text can be read over and over.
  void keep_start() { keeping_start_ = true; }
  void release_start() { keeping_start_ = false; }
  void rewind() { position_ = number_ = 0; }
  [[nodiscard]] std::size_t bytes_from_start() const { return dropped_ + position_; }
  /// An estimate of how many times longer the text is than what has been passed.
  [[nodiscard]] double growth_to_come() const {
    return static_cast<double>(input_.stored_bytes()) / static_cast<double>(bytes_from_start() + 1);
  }

  /// Throws Error, naming the file and a line.
  [[noreturn]] void fail_at(std::int64_t line, std::string_view cause) const;
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args) const {
    fail_at(number_, fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  void refill(std::size_t bytes);

  Input& input_;
  std::string buffer_;
  std::size_t dropped_ = 0;  ///< The bytes before the buffer.
  std::size_t position_ = 0;
  std::int64_t number_ = 0;
  bool keeping_start_ = false;
  bool exhausted_ = false;
};

}  // namespace hopvec::io
