#pragma once

#include <cstdint>

#include "hopvec/ops/layer.hpp"
#include "kernels/common/aggregate.hpp"

namespace hopvec::kernels {

struct FusedLayerShape {
  std::int64_t rows = 0;
  std::int64_t entries = 0;
  std::int64_t neighbor_width = 0;
  std::int64_t self_width = 0;  ///< 0 for Combine::None.
  std::int64_t out_width = 0;
  Combine combine = Combine::Concat;
  std::int64_t scattered_cols = 0;  ///< Those of the matrix, unless its schedule is local.

  /// The first row of the weights that multiplies the aggregate.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t neighbor_offset() const {
    return combine == Combine::Concat ? self_width : 0;
  }
  /// The rows of the weights.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t depth() const {
    return neighbor_offset() + neighbor_width;
  }
};

/// Some rows of a layer's weights, or their transpose.
struct WeightBlock {
  const float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_step = 0;
  std::int64_t col_step = 0;

  static WeightBlock of(MatrixView<const float> view) {
    return {view.data, view.rows, view.cols, view.stride, 1};
  }
  [[nodiscard]] WeightBlock transposed() const { return {data, cols, rows, col_step, row_step}; }

  /// 0 outside the block, which is what packed weights are padded with.
  [[nodiscard]] HOPVEC_HOST_DEVICE float at(std::int64_t row, std::int64_t col) const {
    return row < rows && col < cols ? data[row * row_step + col * col_step] : 0.0F;
  }
};

/// The back end has not called the shape's fusion impossible.
struct FusedLayerArgs {
  FusedLayerShape shape;
  PlannedRows rows;
  Reduction reduction = Reduction::Sum;
  Features neighbors;
  Features self;  ///< Stored as the neighbours are.
  WeightBlock neighbor_weights;
  WeightBlock self_weights;     ///< Read only for Combine::Concat.
  const float* bias = nullptr;  ///< Optional.
  Epilogue epilogue;
  MatrixView<float> y;

  // What a backward pass needs. Each is optional.
  MatrixView<float> aggregate;  ///< With self added for Combine::Sum.
  MatrixView<std::int32_t> argmax;
  float* norms = nullptr;

  /// `aggregate` is an input, and nothing is gathered. Only for a shape of Fusion::AfterGather.
  bool gathered = false;

  /// Of both blocks, stacked with self's first.
  [[nodiscard]] float weight(std::int64_t row, std::int64_t col) const {
    const std::int64_t offset = shape.neighbor_offset();
    return row < offset ? self_weights.at(row, col) : neighbor_weights.at(row - offset, col);
  }
};

}  // namespace hopvec::kernels
