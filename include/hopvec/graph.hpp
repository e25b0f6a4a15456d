#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// Compressed sparse rows in host memory.
struct Csr {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<std::int64_t> offsets = {0};
  std::vector<NodeId> indices = {};
  std::vector<float> weights = {};  ///< Empty means that every entry weighs 1.

  /// Throws Error if the arrays' lengths disagree.
  [[nodiscard]] HOPVEC_API CsrView view() const;
};

using IndexSpan = std::variant<Span<const std::int32_t>, Span<const std::int64_t>>;

/// Copies a matrix as PyTorch or SciPy holds it, from the host or the context's device. `weights`
/// is optional. Throws Error if the matrix is malformed.
HOPVEC_API Csr to_csr(Context& context, std::int64_t cols, IndexSpan offsets, IndexSpan indices,
                      Span<const float> weights = {});

/// Edge e runs from sources[e] to targets[e].
struct EdgeList {
  NodeId nodes = 0;
  std::vector<NodeId> sources = {};
  std::vector<NodeId> targets = {};
  std::vector<float> weights = {};  ///< Empty for an unweighted graph.
  bool directed = false;
};

/// The same in the caller's memory, on the host or on a context's device.
struct EdgeArrays {
  NodeId nodes = 0;
  IndexSpan sources = {};
  IndexSpan targets = {};
  Span<const float> weights = {};
  bool directed = false;
};

/// An immutable graph, with sorted rows; copies share it. A repeated edge is kept
/// once, with the largest of its weights. In an undirected graph, b-a repeats a-b.
class Graph {
 public:
  Graph() : Graph(EdgeList{}) {}
  /// Throws Error on a node out of range or a weight that is not finite. Millions of edges are
  /// sorted on OpenMP's default threads.
  HOPVEC_API explicit Graph(const EdgeList& edges);
  /// Under 2^30 edges without weights that lie on a GPU are sorted there if there is room, and an
  /// aggregation encoder reads them there. The first call of outgoing() or incoming() then copies
  /// them to the host. Other edges are copied to the host at once.
  HOPVEC_API Graph(Context& context, const EdgeArrays& edges);

  [[nodiscard]] HOPVEC_API NodeId nodes() const;
  /// An undirected edge counts once.
  [[nodiscard]] HOPVEC_API std::int64_t edges() const;
  [[nodiscard]] HOPVEC_API std::int64_t self_loops() const;
  [[nodiscard]] HOPVEC_API bool directed() const;
  [[nodiscard]] HOPVEC_API bool weighted() const;

  /// Row v lists the nodes that v leads to: what walks follow. In host memory, like the next.
  [[nodiscard]] HOPVEC_API CsrView outgoing() const;
  /// Row v lists the nodes that lead to v: what aggregation reads.
  [[nodiscard]] HOPVEC_API CsrView incoming() const;

  struct Data;

 private:
  friend struct Access;
  explicit Graph(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

}  // namespace hopvec
