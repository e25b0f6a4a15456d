#pragma once

#include "hopvec/view.hpp"

namespace hopvec {

/// Turns views of one shape into single rows if all are packed, so that element-wise work has
/// long runs however narrow the matrices are.
template <typename... T>
void flatten_if_packed(MatrixView<T>&... views) {
  if (!(... && (views.stride == views.cols))) return;
  ((views = {views.data, 1, views.rows * views.cols, views.rows * views.cols, views.device}), ...);
}

}  // namespace hopvec
