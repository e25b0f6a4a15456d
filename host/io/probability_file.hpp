#pragma once

#include <filesystem>

#include "hopvec/buffer.hpp"
#include "host/io/output.hpp"

namespace hopvec::io {

/// A header, then a row for each node with a column for each class. It is CSV if its name ends in
/// .csv, and otherwise tab-separated.
class ProbabilityFile {
 public:
  explicit ProbabilityFile(const std::filesystem::path& path);

  /// Throws Error if the file cannot hold a name.
  void check(const Names& names) const;
  /// Writes all of the file.
  void write(const Names& nodes, const Names& classes, const HostMatrix<>& probabilities);

 private:
  Output out_;
  bool csv_;
};

}  // namespace hopvec::io
