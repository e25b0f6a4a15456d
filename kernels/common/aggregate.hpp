#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>

#include "kernels/common/gather_choice.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// A run of one row's entries that is reduced in one piece: a whole row, or a chunk of a hub.
struct alignas(16) Segment {
  std::int64_t first;
  NodeId row;
  std::int32_t length;
};

/// A row that is cut into chunks, whose partial results are then merged in a fixed order.
struct alignas(16) Hub {
  NodeId row;
  std::int32_t length;
  std::int32_t first_chunk;
  std::int32_t chunks;
};

/// This many valid indices follow a plan's last entry, so that a kernel may look ahead unchecked.
inline constexpr int kIndexPadding = 96;

/// The argmax of an empty row.
inline constexpr std::int32_t kNoPosition = -1;

inline constexpr NodeId kHot = std::numeric_limits<NodeId>::min();

/// Caching a column pays a GPU for its trouble once columns are read this often on average.
inline constexpr std::int64_t kLeastReuse = 8;

struct OrderedRows;

/// A sparse matrix with its schedule.
struct PlannedRows {
  CsrView csr;
  std::int32_t chunk_length = 0;  ///< Of each chunk but a hub's last. Longer rows are hubs.
  std::int64_t hub_count = 0;
  /// On a CPU, by rising row. Where a GPU has not counted them, the counts here are upper bounds:
  /// some short rows are then hubs of one chunk, and empty chunks that belong to no hub follow the
  /// others.
  const Hub* hubs = nullptr;
  std::int64_t chunk_count = 0;
  std::int32_t most_chunks = 0;  ///< Of any one hub.
  /// The chunks, hub by hub. On a GPU every other row follows, next to rows of a similar length.
  const Segment* segments = nullptr;
  bool local = false;  ///< On a GPU: segments that are side by side mostly read the same columns.
  /// Optional, on a GPU: the chunks in the order of the columns at which they start.
  const std::uint32_t* chunk_order = nullptr;
  /// Optional, on a GPU: the indices, with kHot added to those of the most-read columns.
  const NodeId* marked_indices = nullptr;
  const OrderedRows* ordered = nullptr;  ///< Optional, and only on the host.

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t gpu_segment_count() const {
    return chunk_count + csr.rows - hub_count;
  }
};

/// A matrix's rows in the order in which a CPU takes them, so that it reads the indices in one
/// sweep. Each row's entries, and so the bits of its result, are the same.
struct OrderedRows {
  PlannedRows rows;             ///< Its weights stay where the matrix has them.
  const NodeId* ids = nullptr;  ///< Which row of the matrix each one is.
  /// For each row, what to add to the number of an entry to get its number in the matrix.
  const std::int64_t* shifts = nullptr;
};

/// GCN normalisation is a sum, as its plan has folded it into the weights.
enum class Reduction { Sum, Mean, Max };

using Features = std::variant<MatrixView<const float>, MatrixView<const Bf16>>;

/// Whether a later value replaces a maximum. A tie does not; the first NaN does, so that it shows.
template <typename Real>
HOPVEC_HOST_DEVICE bool beats(Real value, Real best) {
  return !(value <= best) && !std::isnan(best);
}

struct BandedRows;

struct AggregateArgs {
  PlannedRows rows;
  Reduction reduction = Reduction::Sum;
  Features x;
  MatrixView<float> out;
  bool accumulate = false;
  MatrixView<std::int32_t> argmax;          ///< Optional, and empty unless the reduction is Max.
  const BandedRows* banded = nullptr;       ///< Optional: the same matrix, on the host.
  std::optional<GatherChoice> choice = {};  ///< In place of the back end's rule.
};

/// x_gradient[u][c] = the sum of w * out_gradient[v][c] over the entries (v, w) of row u of the
/// transpose whose position is argmax[v][c].
struct MaxBackwardArgs {
  PlannedRows transpose;
  const std::int32_t* positions = nullptr;  ///< Of each entry, in its row before transposing.
  MatrixView<const float> out_gradient;
  MatrixView<const std::int32_t> argmax;
  MatrixView<float> x_gradient;
  bool accumulate = false;
};

/// a and b have at least one column.
struct EdgeDotArgs {
  PlannedRows rows;
  MatrixView<const float> a;
  MatrixView<const float> b;
  float* out = nullptr;
};

}  // namespace hopvec::kernels
