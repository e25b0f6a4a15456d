// Dense operations that only the library's own methods need.
#pragma once

#include "hopvec/ops/dense.hpp"

namespace hopvec {

/// out = a * x + b * y, all of one shape. `out` may be x or y. Deterministic.
void scaled_sum(Context& context, float a, MatrixView<const float> x, float b,
                MatrixView<const float> y, MatrixView<float> out);

/// out = a * x.
inline void scale(Context& context, float a, MatrixView<const float> x, MatrixView<float> out) {
  scaled_sum(context, a, x, 0, x, out);
}

/// Fills `out` with values uniform in [-bound, bound).
void fill_uniform(Context& context, MatrixView<float> out, float bound, const RandomKey& key);

/// out[i] = x[rows[i]], or zeros where rows[i] is out of range, kNoNode included.
void gather_rows(Context& context, MatrixView<const float> x, Span<const NodeId> rows,
                 MatrixView<float> out);

}  // namespace hopvec
