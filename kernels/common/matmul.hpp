#pragma once

#include <cstdint>
#include <variant>

#include "hopvec/ops/dense.hpp"

namespace hopvec::kernels {

/// No dimension is 0, and every dimension and stride fits an int.
template <typename A = float>
struct Matmul {
  MatrixView<const A> a;
  MatrixView<const float> b;
  MatrixView<float> out;
  MatmulOptions options;
  bool b_has_zeros = false;  ///< About half or more, whose terms may be left out.

  [[nodiscard]] std::int64_t depth() const { return options.transpose_a ? a.rows : a.cols; }
};

/// With a in bf16 and Precision::Bf16, a back end may round b too.
struct MatmulArgs {
  std::variant<Matmul<float>, Matmul<Bf16>> typed;
};

}  // namespace hopvec::kernels
