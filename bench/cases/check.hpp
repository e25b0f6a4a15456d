// Checking a large result: the reference back end solves the part of the problem that a sample of
// its rows depends on.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"

namespace hopvec::bench {

Context reference_context();

/// Fills `target` with values uniform in [-bound, bound), different on every call.
void randomize(Context& context, MatrixView<float> target, float bound = 1);
Matrix<> random_matrix(Context& context, std::int64_t rows, std::int64_t cols, float bound = 1);
/// Overwrites an output, so that a run cannot pass on what an earlier one left.
void spoil(Context& context, MatrixView<float> output);

/// Some rows of a matrix on the device.
void fetch(Context& context, MatrixView<const float> from, std::span<const NodeId> rows,
           MatrixView<float> to);
HostMatrix<> fetch(Context& context, MatrixView<const float> from, std::span<const NodeId> rows);

/// Up to `most` of the numbers below `count`, spread evenly from the first to the last.
std::vector<NodeId> spread(std::int64_t count, std::int64_t most);

/// Numbers nodes from 0 in the order that they are met.
class Renumbering {
 public:
  explicit Renumbering(std::int64_t nodes) : numbers_(nodes, kNoNode) {}

  NodeId operator()(NodeId node);
  [[nodiscard]] const std::vector<NodeId>& nodes() const { return nodes_; }

 private:
  std::vector<NodeId> numbers_;
  std::vector<NodeId> nodes_;
};

struct RowSample {
  std::vector<NodeId> rows;     ///< The longest is one of them.
  std::vector<NodeId> columns;  ///< `rows`, and then every other node that they read.
  Csr matrix;                   ///< rows x columns.
};

/// Takes every row of a small matrix.
RowSample sample_rows(CsrView matrix);

inline constexpr double kFp32Tolerance = 1e-4;
inline constexpr double kTf32Tolerance = 3e-3;
inline constexpr double kBf16Tolerance = 1e-2;

/// Throws Error unless each row is within `tolerance` of its length, or of the median length if
/// that is more. A bound on the whole matrix would let a hub's row hide the others.
void require_close(std::string_view what, const HostMatrix<>& actual, const HostMatrix<>& expected,
                   double tolerance);

}  // namespace hopvec::bench
