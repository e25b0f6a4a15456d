#pragma once

#include <cstdint>

#include "hopvec/ops/dense.hpp"

namespace hopvec::kernels {

/// No dimension is 0, and every dimension and stride fits an int.
struct MatmulArgs {
  MatrixView<const float> a;
  MatrixView<const float> b;
  MatrixView<float> out;
  MatmulOptions options;
  bool b_has_zeros = false;  ///< About half or more, whose terms may be left out.

  [[nodiscard]] std::int64_t depth() const { return options.transpose_a ? a.rows : a.cols; }
};

}  // namespace hopvec::kernels
