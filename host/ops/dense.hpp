// Dense operations that only the library's own methods need.
#pragma once

#include <variant>

#include "hopvec/ops/dense.hpp"

namespace hopvec {

using StoredView = std::variant<MatrixView<const float>, MatrixView<const Bf16>>;

/// Copies x, of either type, into floats.
void widen(Context& context, const StoredView& x, MatrixView<float> out);

/// With Precision::Bf16, CUDA rounds b too.
void matmul(Context& context, MatrixView<const Bf16> a, MatrixView<const float> b,
            MatrixView<float> out, const MatmulOptions& options = {});

/// out = transpose(x) * z_gradient, the gradient of the weights of a layer with this activation.
void weight_gradient(Context& context, const StoredView& x, MatrixView<const float> z_gradient,
                     Activation activation, MatrixView<float> out, bool accumulate = false);

/// As the public one, but given `row_keys`, a row's mask depends on its key and not on where it is.
/// Otherwise x may be the rows of a larger matrix from `first_row` on, where a draw must start. It
/// may round floats to bf16, but does not widen.
template <typename From = float, typename To = float>
void dropout(Context& context, MatrixView<const From> x, MatrixView<To> out, float rate,
             const RandomKey& key, Span<const NodeId> row_keys, std::int64_t first_row = 0);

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
void gather_rows(Context& context, const StoredView& x, Span<const NodeId> rows,
                 MatrixView<float> out);

/// out[rows[i][c]][c] += x[i][c], unless that row is out of range. No column of `rows` may name a
/// row twice.
void scatter_add(Context& context, MatrixView<const float> x, MatrixView<const NodeId> rows,
                 MatrixView<float> out);

/// out[rows[i]] += x[i], unless that row is out of range. Deterministic, however rows repeat.
void add_rows(Context& context, MatrixView<const float> x, Span<const NodeId> rows,
              MatrixView<float> out);

/// out[i][c] = max(0, log(x[i][c] / (shift * means[c]))), or 0 if that mean is too small to divide
/// by. `out` may be x.
void log_ratio(Context& context, MatrixView<const float> x, Span<const float> means, float shift,
               MatrixView<float> out);

/// Each pair of columns of row i is amplitudes[i] times a cosine and a sine. The pairs take the
/// angles of row i in turn, then their doubles, then their triples, and so on.
void waves(Context& context, Span<const double> amplitudes, MatrixView<const double> angles,
           MatrixView<float> out);

/// The empirical characteristic function of each column of x (n x b), less its value at 0. Row j of
/// `out` (b x d) holds, for each of ceil(d / 2) frequencies t that rise evenly to `top_frequency`,
/// the sums of cos(t x) - 1 and of sin(t x) over column j. An element below 1 / (4 top_frequency)
/// costs the same whatever d is. Deterministic.
void characteristic(Context& context, MatrixView<const float> x, float top_frequency,
                    MatrixView<float> out);

/// Sets y to activation(z), and `change` to what that added to y.
void activate_change(Context& context, Activation activation, MatrixView<const float> z,
                     MatrixView<float> y, MatrixView<float> change);

/// Sets the one element of `length` to that of x's longest row. It is NaN if x has one.
void longest_row(Context& context, MatrixView<const float> x, Span<float> length);

/// Writes the items in an order that depends only on the seed and their number.
void shuffle(Context& context, Span<const NodeId> items, std::uint64_t seed, Span<NodeId> out);

}  // namespace hopvec
