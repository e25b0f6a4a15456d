#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// A graph's incoming rows, where they were sorted.
struct PlacedRows {
  Context context;
  Buffer<std::int64_t> offsets;
  Buffer<NodeId> indices;
};

struct Graph::Data {
  /// All but the weights, so that graphs which differ only in those can share it.
  struct Edges {
    NodeId nodes = 0;
    std::int64_t entries = 0;
    bool directed = false;
    std::int64_t self_loops = 0;
    std::optional<PlacedRows> placed;
    mutable std::once_flag fetched;  ///< The next two, from `placed`.
    mutable Csr outgoing;
    mutable Csr incoming;  ///< Unused if undirected.
    /// In place of those two, in memory that processes share and `lenders` keep.
    CsrView lent_outgoing;
    CsrView lent_incoming;
    std::vector<std::shared_ptr<const void>> lenders;
  };

  std::shared_ptr<const Edges> edges;
  std::vector<float> outgoing_weights;  ///< Both stand in place of any that are lent.
  std::vector<float> incoming_weights;
};

/// With the arrays of another graph's outgoing() and, if it is directed, incoming().
Graph lent_graph(CsrView outgoing, std::optional<CsrView> incoming, std::int64_t self_loops,
                 std::vector<std::shared_ptr<const void>> lenders);

}  // namespace hopvec
