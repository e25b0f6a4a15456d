#pragma once

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// The empirical characteristic function of each column of x (n x b), less its value at 0. Row j of
/// `out` (b x d) holds, for each of ceil(d / 2) frequencies t that rise evenly to `top_frequency`,
/// the sums of cos(t x) - 1 and of sin(t x) over column j. An element below 1 / (4 top_frequency)
/// costs the same whatever d is. Deterministic.
void characteristic(Context& context, MatrixView<const float> x, float top_frequency,
                    MatrixView<float> out);

}  // namespace hopvec
