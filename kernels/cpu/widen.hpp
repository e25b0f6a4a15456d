// Copies a stored matrix into floats, on this thread.
#pragma once

#include <algorithm>

#include "hopvec/view.hpp"

namespace hopvec::kernels::cpu {

void widen(MatrixView<const Bf16> from, MatrixView<float> to);

inline void widen(MatrixView<const float> from, MatrixView<float> to) {
  for (std::int64_t r = 0; r < from.rows; ++r) std::copy_n(from.row(r), from.cols, to.row(r));
}

}  // namespace hopvec::kernels::cpu
