// The structure of a sparse matrix, apart from its values.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// The loops (v, v) that a topology adds, as the last entries of their rows, for each v that is
/// both a row and a column. An added loop is no edge: its value is
/// AggregationPlanOptions::loop_weight.
enum class SelfLoops {
  AsGiven,       ///< None is added.
  WhereMissing,  ///< One for each row that has none.
  /// Each row ends with exactly one, as PyG makes of an edge_index. The last of a row's own loops
  /// gives the value, and each of them receives that value's gradient.
  ExactlyOne,
  OneMore  ///< One for every row, as PyG adds to the diagonal of a sparse matrix.
};

struct TopologyOptions {
  SelfLoops self_loops = SelfLoops::AsGiven;
  /// It will serve many calls, so it may take longer to make and hold more memory. On a CPU, the
  /// sums over a large graph are then faster and in another order, which changes their last bits.
  /// A large square one looks for communities, and takes its rows in their order if it finds any:
  /// that waits for a GPU once more, so one that is `trusted` does not look.
  bool reused = false;
  /// The caller vouches for the arrays, and a GPU is then never waited for. There, an index out of
  /// range is taken as 0, and wrong offsets are undefined behaviour. Results keep their bits, but
  /// each call is a little slower and needs more work space. A CPU checks all the same.
  /// Over some 4 million edges, cudaFree does wait for the work space, unless there is an
  /// Allocator.
  bool trusted = false;
};

struct Reordered;

/// Which columns each row reads: immutable, on a context's device, and shared by its copies. Edges
/// are numbered in the order given, which each row keeps, and in which their values and gradients
/// are passed. They may repeat.
///
/// Kernels make it on the context's stream, from arrays that are on the host or on that device and
/// are not kept. A GPU is waited for once, and once more by the first backward pass, which makes
/// the transpose. Synchronize the context before another stream uses it, and after that pass too if
/// it is trusted or the stream is the caller's.
class Topology {
 public:
  /// Edge e lets row row_indices[e] read column col_indices[e]: of PyG's edge_index, these are [1]
  /// and [0]. Throws Error, naming the entry, if an index is out of range.
  [[nodiscard]] HOPVEC_API static Topology from_coo(Context& context, std::int64_t rows,
                                                    std::int64_t cols, IndexSpan row_indices,
                                                    IndexSpan col_indices,
                                                    const TopologyOptions& options = {});
  /// Row r holds the edges offsets[r] to offsets[r + 1]. Throws Error if they are malformed.
  [[nodiscard]] HOPVEC_API static Topology from_csr(Context& context, std::int64_t cols,
                                                    IndexSpan offsets, IndexSpan indices,
                                                    const TopologyOptions& options = {});

  [[nodiscard]] HOPVEC_API std::int64_t rows() const;
  [[nodiscard]] HOPVEC_API std::int64_t cols() const;
  /// As many as were given, whatever loops were added or merged.
  [[nodiscard]] HOPVEC_API std::int64_t edges() const;

  /// Numbers the nodes of a square topology so that each community's are side by side, which makes
  /// gathers faster still than taking the rows in that order. The numbers stay as they are if that
  /// would gain little. Edges keep theirs, so their values need no change. A GPU is waited for.
  [[nodiscard]] HOPVEC_API Reordered reordered(Context& context) const;

  struct Data;

 private:
  friend struct Access;
  explicit Topology(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// Row i of the renumbered features is x[old_ids[i]], and node v's result is in row new_ids[v].
struct Reordered {
  Topology topology;
  Buffer<NodeId> old_ids;  ///< For each new number.
  Buffer<NodeId> new_ids;  ///< For each old number.
};

}  // namespace hopvec
