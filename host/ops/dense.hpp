// Dense operations that only the library's own methods need.
#pragma once

#include "hopvec/ops/dense.hpp"

namespace hopvec {

/// out = transpose(x) * z_gradient, the gradient of the weights of a layer with this activation.
void weight_gradient(Context& context, MatrixView<const float> x,
                     MatrixView<const float> z_gradient, Activation activation,
                     MatrixView<float> out, bool accumulate = false);

/// As the public one, but given `row_keys`, a row's mask depends on its key and not on where it is.
void dropout(Context& context, MatrixView<const float> x, MatrixView<float> out, float rate,
             const RandomKey& key, Span<const NodeId> row_keys);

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
