#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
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
  /// Replaces bytes that were written, unless it is a stream.
  void overwrite(std::size_t offset, std::string_view bytes);
  [[nodiscard]] bool is_stream() const { return target_.empty(); }
  /// Call it once, after the last write.
  void commit();

 private:
  [[nodiscard]] int open_descriptor();
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< What commit() replaces; empty for a stream.
  std::FILE* file_ = nullptr;
  std::size_t written_ = 0;
};

/// Runs `write`, and holds back the files that it commits on this thread. They all take their
/// places when it returns, or the outermost such call does; after an error none has. Even a process
/// that is killed leaves no old one beside a new one, nor a file without those committed before it.
void write_together(const std::function<void()>& write);

}  // namespace hopvec
