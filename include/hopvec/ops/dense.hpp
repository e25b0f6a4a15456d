// Operations on dense matrices. All are deterministic.
#pragma once

#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  bool accumulate = false;  ///< Add to `out` instead of overwriting it.
};

/// out = a * b, each transposed first if asked.
HOPVEC_API void matmul(Context& context, MatrixView<const float> a, MatrixView<const float> b,
                       MatrixView<float> out, const MatmulOptions& options = {});

enum class Activation { Identity, Relu, Tanh, Sigmoid };

/// What ends a layer: y = activation(z + bias), then y / max(|y|, 1e-12) for each row if asked.
struct Epilogue {
  Activation activation = Activation::Identity;
  bool normalize = false;
};

/// Turns z (n x d) into y in place. `bias` (d) is optional. `norms` (n) is optional and receives
/// each row's divisor, which the backward pass of a normalising epilogue needs.
HOPVEC_API void activate(Context& context, Epilogue epilogue, MatrixView<float> z,
                         Span<const float> bias = {}, Span<float> norms = {});

/// Writes z's gradient (n x d), which may be y's gradient itself, and the optional bias gradient.
HOPVEC_API void activate_backward(Context& context, Epilogue epilogue, MatrixView<const float> y,
                                  Span<const float> norms, MatrixView<const float> y_gradient,
                                  MatrixView<float> z_gradient, Span<float> bias_gradient = {});

/// Zeroes each element with probability `rate` and divides the rest by 1 - rate. `out` may be `x`.
/// The backward pass is the same call, with the same key, on the gradient.
HOPVEC_API void dropout(Context& context, MatrixView<const float> x, MatrixView<float> out,
                        float rate, const RandomKey& key);

/// Rounds to the nearest bf16, ties to even.
HOPVEC_API void convert(Context& context, MatrixView<const float> x, MatrixView<Bf16> out);
HOPVEC_API void convert(Context& context, MatrixView<const Bf16> x, MatrixView<float> out);

}  // namespace hopvec
