// Embeddings that were written earlier, as --embeddings and --init name them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "hopvec/trainer.hpp"
#include "host/jobs/input_flags.hpp"

namespace hopvec::jobs {

inline TableFile embeddings_file() {
  return {"--embeddings", "In any format that embed writes"};
}

/// Says what was read. With --count-from 1, the vectors of the nodes 0 to n-1 become 1 to n.
io::NamedRows load_embeddings(const TableFile& file, std::optional<int> count_from = {});

/// The labelled nodes that have no vector, as happens to those with no edge. Says their `fate`, or
/// throws Error if the files cannot belong together, or may count from 0 and from 1.
io::Names unembedded_nodes(const io::NodeValues& labels, const io::NamedRows& rows,
                           std::optional<int> count_from, std::string_view fate);

/// Matched to a graph's nodes by name.
struct InitialEmbeddings {
  HostMatrix<> vectors;
  std::vector<NodeId> nodes;

  /// None, for an empty path. Says how many nodes it covers, and throws Error if that is none.
  static InitialEmbeddings load(const TableFile& file, const LoadedData& loaded, Report& report);

  [[nodiscard]] WarmStart view() const {
    return {vectors.view(), {nodes.data(), std::ssize(nodes)}};
  }
};

}  // namespace hopvec::jobs
