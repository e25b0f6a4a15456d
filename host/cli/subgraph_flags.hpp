#pragma once

#include <optional>

#include "hopvec/ops/aggregate.hpp"
#include "host/cli/input_flags.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::cli {

/// The flags that turn results for nodes into results for sets of them.
struct SubgraphFlags {
  TableFile file{"--subgraphs", "Rows of a subgraph and one of its nodes"};
  std::optional<Reduce> readout;

  Flag readout_flag();
  /// Reads the file, if there is one, in place of a folder's graphs.
  void load(LoadedData& loaded) const;
  /// The embeddings as they are if there are no subgraphs. `trained` is the model's own readout.
  [[nodiscard]] FinalTable pooled(Context& context, FinalTable embeddings, const Csr& subgraphs,
                                  std::optional<Reduce> trained = {}) const;
};

}  // namespace hopvec::cli
