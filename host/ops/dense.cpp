#include "host/ops/dense.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "hopvec/buffer.hpp"
#include "host/runtime/op_call.hpp"
#include "host/runtime/views.hpp"
#include "kernels/common/activate.hpp"
#include "kernels/common/characteristic.hpp"
#include "kernels/common/elementwise.hpp"
#include "kernels/common/matmul.hpp"
#include "kernels/common/shuffle.hpp"

namespace hopvec {
namespace {

void check_epilogue(const OpCall& call, Epilogue epilogue) {
  call.require(
      epilogue.activation >= Activation::Identity && epilogue.activation <= Activation::Sigmoid,
      "{} is not an activation", static_cast<int>(epilogue.activation));
}

template <typename From, typename To>
void check_conversion(const OpCall& call, MatrixView<From> x, MatrixView<To> out) {
  call.matrix("x", x);
  call.matrix("out", out, x.rows, x.cols);
  call.apart("x", x, "out", out);
}

template <typename A>
void multiply(Context& context, const kernels::Matmul<A>& args) {
  const auto& [a, b, out, options, b_has_zeros] = args;
  const OpCall call(context, "matmul");
  call.matrix("a", a);
  call.matrix("b", b);
  const std::int64_t b_depth = options.transpose_b ? b.cols : b.rows;
  call.require(args.depth() == b_depth, "the inner dimensions of a and b differ: {} and {}",
               args.depth(), b_depth);
  call.matrix("out", out, options.transpose_a ? a.cols : a.rows,
              options.transpose_b ? b.rows : b.cols);
  call.apart("a", a, "out", out);
  call.apart("b", b, "out", out);
  call.require(
      std::max({a.rows, a.stride, b.rows, b.stride, out.stride}) <= std::numeric_limits<int>::max(),
      "a dimension or stride is past 2^31 - 1");
  if (out.empty()) return;
  if (args.depth() > 0) {
    call.backend().matmul({args});
  } else if (!options.accumulate) {
    zero(context, out);
  }
}

}  // namespace

void matmul(Context& context, MatrixView<const float> a, MatrixView<const float> b,
            MatrixView<float> out, const MatmulOptions& options) {
  multiply<float>(context, {a, b, out, options});
}

void matmul(Context& context, MatrixView<const Bf16> a, MatrixView<const float> b,
            MatrixView<float> out, const MatmulOptions& options) {
  multiply<Bf16>(context, {a, b, out, options});
}

void weight_gradient(Context& context, const StoredView& x, MatrixView<const float> z_gradient,
                     Activation activation, MatrixView<float> out, bool accumulate) {
  const MatmulOptions options{.transpose_a = true, .accumulate = accumulate};
  std::visit(
      [&]<typename T>(MatrixView<const T> a) {
        multiply<T>(context, {a, z_gradient, out, options, activation == Activation::Relu});
      },
      x);
}

void activate(Context& context, Epilogue epilogue, MatrixView<float> z, Span<const float> bias,
              Span<float> norms) {
  const OpCall call(context, "activate");
  check_epilogue(call, epilogue);
  call.matrix("z", z);
  const kernels::ActivateArgs args{epilogue, z, call.optional_span("bias", bias, z.cols),
                                   call.optional_span("norms", norms, z.rows)};
  const bool changes_nothing = epilogue.activation == Activation::Identity && !epilogue.normalize &&
                               bias.empty() && norms.empty();
  if (!z.empty() && !changes_nothing) call.backend().activate(args);
}

void activate_backward(Context& context, Epilogue epilogue, MatrixView<const float> y,
                       Span<const float> norms, MatrixView<const float> y_gradient,
                       MatrixView<float> z_gradient, Span<float> bias_gradient) {
  const OpCall call(context, "activate_backward");
  check_epilogue(call, epilogue);
  call.matrix("y", y);
  if (epilogue.normalize) call.span("norms", norms, y.rows);
  call.matrix("y_gradient", y_gradient, y.rows, y.cols);
  call.matrix("z_gradient", z_gradient, y.rows, y.cols);
  call.apart("y", y, "z_gradient", z_gradient);
  call.apart_or_same("y_gradient", y_gradient, "z_gradient", z_gradient);
  float* bias_data = call.optional_span("bias_gradient", bias_gradient, y.cols);
  if (y.empty()) {
    zero(context, bias_gradient);
    return;
  }
  call.backend().activate_backward({epilogue, y, norms.data, y_gradient, z_gradient, bias_data});
}

void dropout(Context& context, MatrixView<const float> x, MatrixView<float> out, float rate,
             const RandomKey& key) {
  dropout<float, float>(context, x, out, rate, key, {});
}

template <typename From, typename To>
void dropout(Context& context, MatrixView<const From> x, MatrixView<To> out, float rate,
             const RandomKey& key, Span<const NodeId> row_keys, std::int64_t first_row) {
  const OpCall call(context, "dropout");
  call.require(rate >= 0 && rate < 1, "the rate must be at least 0 and below 1, not {}", rate);
  call.matrix("x", x);
  call.matrix("out", out, x.rows, x.cols);
  if constexpr (std::is_same_v<From, To>) {
    call.apart_or_same("x", x, "out", out);
  } else {
    call.apart("x", x, "out", out);
  }
  call.step(key.step);
  if (x.empty()) return;
  const NodeId* keys = call.optional_span("row_keys", row_keys, x.rows);
  const std::uint64_t first_draw = first_row * x.cols / kernels::kDropoutsPerDraw;
  if (keys == nullptr) flatten_if_packed(x, out);
  call.backend().dropout({kernels::Dropout<From, To>{
      x, out, static_cast<std::uint32_t>(rate * kernels::kDropoutLevels), 1 / (1 - rate),
      kernels::philox_key(key.seed, kernels::Purpose::Dropout, key.stream), key.step, keys,
      first_draw}});
}

template void dropout(Context&, MatrixView<const float>, MatrixView<float>, float, const RandomKey&,
                      Span<const NodeId>, std::int64_t);
template void dropout(Context&, MatrixView<const float>, MatrixView<Bf16>, float, const RandomKey&,
                      Span<const NodeId>, std::int64_t);
template void dropout(Context&, MatrixView<const Bf16>, MatrixView<Bf16>, float, const RandomKey&,
                      Span<const NodeId>, std::int64_t);

void fill_uniform(Context& context, MatrixView<float> out, float bound, const RandomKey& key) {
  const OpCall call(context, "fill_uniform");
  call.require(std::isfinite(bound) && bound >= 0,
               "the bound must be finite and not negative, not {}", bound);
  call.matrix("out", out);
  call.step(key.step);
  if (out.empty()) return;
  call.backend().fill_uniform(
      {out, bound, kernels::philox_key(key.seed, kernels::Purpose::FillUniform, key.stream),
       key.step});
}

void scaled_sum(Context& context, float a, MatrixView<const float> x, float b,
                MatrixView<const float> y, MatrixView<float> out) {
  const OpCall call(context, "scaled_sum");
  call.matrix("x", x);
  call.matrix("y", y, x.rows, x.cols);
  call.matrix("out", out, x.rows, x.cols);
  call.apart_or_same("x", x, "out", out);
  call.apart_or_same("y", y, "out", out);
  if (out.empty()) return;
  flatten_if_packed(x, y, out);
  call.backend().scaled_sum({a, x, b, y, out});
}

void gather_rows(Context& context, const StoredView& x, Span<const NodeId> rows,
                 MatrixView<float> out) {
  const OpCall call(context, "gather_rows");
  call.span("rows", rows);
  const auto gather = [&]<typename T>(MatrixView<const T> typed) {
    call.matrix("x", typed);
    call.matrix("out", out, rows.size, typed.cols);
    call.apart("x", typed, "out", out);
    if (!out.empty()) call.backend().gather_rows({kernels::GatherRows<T>{typed, rows.data, out}});
  };
  std::visit(gather, x);
}

void add_rows(Context& context, MatrixView<const float> x, Span<const NodeId> rows,
              MatrixView<float> out) {
  const OpCall call(context, "add_rows");
  call.matrix("x", x);
  call.span("rows", rows, x.rows);
  call.matrix("out", out, out.rows, x.cols);
  call.apart("x", x, "out", out);
  if (!x.empty() && !out.empty()) call.backend().add_rows({x, rows.data, out});
}

void scatter_add(Context& context, MatrixView<const float> x, MatrixView<const NodeId> rows,
                 MatrixView<float> out) {
  const OpCall call(context, "scatter_add");
  call.matrix("x", x);
  call.matrix("rows", rows, x.rows, x.cols);
  call.matrix("out", out, out.rows, x.cols);
  call.apart("x", x, "out", out);
  if (!x.empty() && !out.empty()) call.backend().scatter_add({x, rows, out});
}

void log_ratio(Context& context, MatrixView<const float> x, Span<const float> means, float shift,
               MatrixView<float> out) {
  const OpCall call(context, "log_ratio");
  call.matrix("x", x);
  call.span("means", means, x.cols);
  call.matrix("out", out, x.rows, x.cols);
  call.apart_or_same("x", x, "out", out);
  if (!out.empty()) call.backend().log_ratio({x, means.data, shift, out});
}

void waves(Context& context, Span<const double> amplitudes, MatrixView<const double> angles,
           MatrixView<float> out) {
  const OpCall call(context, "waves");
  call.matrix("out", out);
  call.span("amplitudes", amplitudes, out.rows);
  call.matrix("angles", angles, out.rows, angles.cols);
  call.require(angles.cols > 0, "each row needs an angle");
  if (!out.empty()) call.backend().waves({amplitudes.data, angles, out});
}

void characteristic(Context& context, MatrixView<const float> x, float top_frequency,
                    MatrixView<float> out) {
  const OpCall call(context, "characteristic");
  call.require(std::isfinite(top_frequency) && top_frequency > 0,
               "the top frequency must be finite and positive, not {}", top_frequency);
  call.matrix("x", x);
  call.matrix("out", out, x.cols, out.cols);
  call.apart("x", x, "out", out);
  if (out.empty()) return;
  if (x.empty()) return zero(context, out);
  call.backend().characteristic({x, top_frequency, out});
}

void activate_change(Context& context, Activation activation, MatrixView<const float> z,
                     MatrixView<float> y, MatrixView<float> change) {
  const OpCall call(context, "activate_change");
  call.matrix("z", z);
  call.matrix("y", y, z.rows, z.cols);
  call.matrix("change", change, z.rows, z.cols);
  call.apart("z", z, "y", y);
  call.apart("z", z, "change", change);
  call.apart("y", y, "change", change);
  if (z.empty()) return;
  flatten_if_packed(z, y, change);
  call.backend().activate_change({activation, z, y, change});
}

void longest_row(Context& context, MatrixView<const float> x, Span<float> length) {
  const OpCall call(context, "longest_row");
  call.matrix("x", x);
  call.span("length", length, 1);
  if (x.empty()) return zero(context, length);
  call.backend().longest_row({x, length.data});
}

void shuffle(Context& context, Span<const NodeId> items, std::uint64_t seed, Span<NodeId> out) {
  const OpCall call(context, "shuffle");
  call.span("items", items);
  call.span("out", out, items.size);
  call.apart("items", as_matrix(items, 1, items.size), "out", as_matrix(out, 1, out.size));
  call.require(items.size <= std::numeric_limits<NodeId>::max(), "there are over 2^31 - 1 items");
  if (items.empty()) return;
  call.backend().shuffle({items, out.data, kernels::philox_key(seed, kernels::Purpose::Shuffle)});
}

void widen(Context& context, const StoredView& x, MatrixView<float> out) {
  if (const auto* floats = std::get_if<MatrixView<const float>>(&x)) {
    return copy(context, *floats, out);
  }
  convert(context, std::get<MatrixView<const Bf16>>(x), out);
}

void convert(Context& context, MatrixView<const float> x, MatrixView<Bf16> out) {
  const OpCall call(context, "convert");
  check_conversion(call, x, out);
  if (!x.empty()) call.backend().convert({x, out, nullptr, out.data});
}

void convert(Context& context, MatrixView<const Bf16> x, MatrixView<float> out) {
  const OpCall call(context, "convert");
  check_conversion(call, x, out);
  if (!x.empty()) call.backend().convert({out, x, out.data, nullptr});
}

}  // namespace hopvec
