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

  /// The first row of the weights that multiplies the aggregate.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t neighbor_offset() const {
    return combine == Combine::Concat ? self_width : 0;
  }
  /// The rows of the weights.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t depth() const {
    return neighbor_offset() + neighbor_width;
  }
};

/// The back end has not called the shape's fusion impossible.
struct FusedLayerArgs {
  FusedLayerShape shape;
  PlannedRows rows;
  Reduction reduction = Reduction::Sum;
  Features neighbors;
  Features self;  ///< Stored as the neighbours are.
  MatrixView<const float> weights;
  const float* bias = nullptr;  ///< Optional.
  Epilogue epilogue;
  MatrixView<float> y;

  // What a backward pass needs. Each is optional, and packed.
  MatrixView<float> aggregate;  ///< With self added for Combine::Sum.
  MatrixView<std::int32_t> argmax;
  float* norms = nullptr;
};

}  // namespace hopvec::kernels
