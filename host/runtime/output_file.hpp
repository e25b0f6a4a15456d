#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace hopvec {

/// A file that appears whole or not at all: it is written beside its path and renamed by commit().
/// Every failure is an Error that names the path and the cause.
class OutputFile {
 public:
  /// Fails at once if the path cannot be written.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::FILE* file_ = nullptr;
};

}  // namespace hopvec
