#pragma once

#include <optional>
#include <string>

#include "hopvec/ops/aggregate.hpp"
#include "host/cli/input_flags.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::cli {

/// The flags that turn results for nodes into results for sets of them.
struct SubgraphFlags {
  std::string path;
  std::optional<Reduce> readout;
  io::TextOptions layout;

  Flag file_flag();
  Flag readout_flag();
  TableFile file() { return {"--subgraphs", layout, &path}; }
  /// Reads the file, if there is one, in place of a folder's graphs.
  void load(LoadedData& loaded) const;
  /// The embeddings as they are if there are no subgraphs. `trained` is the model's own readout.
  [[nodiscard]] FinalTable pooled(Context& context, FinalTable embeddings, const Csr& subgraphs,
                                  std::optional<Reduce> trained = {}) const;
};

}  // namespace hopvec::cli
