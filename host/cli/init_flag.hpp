#pragma once

#include <string>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/cli/input_flags.hpp"

namespace hopvec::cli {

/// What --init names: earlier embeddings, matched to this graph's nodes by name.
struct InitialEmbeddings {
  HostMatrix<> vectors;
  std::vector<NodeId> nodes;

  /// None, for an empty path. Says how many nodes it covers, and throws Error if that is none.
  static InitialEmbeddings load(const std::string& path, const io::TextOptions& layout,
                                const LoadedData& loaded, Report& report);

  [[nodiscard]] WarmStart view() const {
    return {vectors.view(), {nodes.data(), std::ssize(nodes)}};
  }
};

}  // namespace hopvec::cli
