#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace hopvec {

/// A file that appears whole or not at all. It has no name until commit(), so neither an error nor
/// a signal leaves anything behind. A symbolic link is followed, and a replaced file keeps its
/// permissions. A pipe, a device or an open descriptor such as /dev/stdout is written as it comes.
/// Every failure is an Error that names the path and the cause.
class OutputFile {
 public:
  /// Fails at once if the path cannot be written.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Call it once, after the last write.
  void commit();

 private:
  [[nodiscard]] int open_descriptor();
  void put_in_place();
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< What commit() replaces; empty for a stream.
  std::FILE* file_ = nullptr;
  std::size_t written_ = 0;
};

}  // namespace hopvec
