// The inputs. Every graph is undirected and unweighted, with sorted rows.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "hopvec/graph.hpp"

namespace hopvec::bench {

/// The generated shapes, and the larger real graphs if HOPVEC_DATA has them.
std::vector<std::string> default_graphs();

/// Holds one graph at a time, since the largest take gigabytes.
class Graphs {
 public:
  /// With a folder, each graph is written to it, and a generated one is read back from there.
  explicit Graphs(std::filesystem::path cache) : cache_(std::move(cache)) {}

  /// `name` is a shape, SHAPE@SCALE, a data set in HOPVEC_DATA or a file. The view lasts until
  /// another graph is asked for.
  CsrView get(const std::string& name);

  /// It holds the node count, the entry count and the offsets as int64, then the indices as int32.
  [[nodiscard]] std::filesystem::path cached_file(const std::string& name) const;

 private:
  std::filesystem::path cache_;
  std::string name_;
  Csr graph_;
};

}  // namespace hopvec::bench
