#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/trainer.hpp"

namespace hopvec {

/// The vector that each node starts from: its earlier one, or else the mean of its neighbours'.
class StartingRows {
 public:
  /// Throws Error if `start` does not fit the graph. Its vectors are divided by `scale`.
  StartingRows(const WarmStart& start, Graph graph, float scale);

  [[nodiscard]] StartingRows columns(std::int64_t first, std::int64_t count) const;
  /// Row i of `table` is node first + i * stride. A row with nothing to start from, or past the
  /// last node, stays as it is.
  void write(Context& context, MatrixView<float> table, std::int64_t first = 0,
             std::int64_t stride = 1) const;

 private:
  void write_row(std::int64_t node, float* out) const;

  MatrixView<const float> earlier_;
  Graph graph_;
  float scale_;
  std::vector<NodeId> rows_;  ///< Each node's row of earlier_, or kNoNode.
};

}  // namespace hopvec
