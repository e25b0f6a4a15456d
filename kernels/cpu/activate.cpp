// A layer's epilogue and its gradient, a row at a time. Deterministic: the bias gradient is summed
// over fixed blocks of rows, and then over the blocks in order.
#include "kernels/common/activate.hpp"

#include <algorithm>
#include <bit>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/activate.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopvec::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> d;
using Vector = hn::Vec<decltype(d)>;

/// The first `count` floats of a vector, or all of it.
class Part {
 public:
  explicit Part(std::int64_t count)
      : whole_(count >= static_cast<std::int64_t>(hn::Lanes(d))),
        mask_(hn::FirstN(d, std::min<std::int64_t>(count, hn::Lanes(d)))) {}

  Vector load(const float* from) const {
    return whole_ ? hn::LoadU(d, from) : hn::MaskedLoad(mask_, d, from);
  }
  void store(Vector value, float* to) const {
    whole_ ? hn::StoreU(value, d, to) : hn::BlendedStore(value, mask_, d, to);
  }

 private:
  bool whole_;
  hn::Mask<decltype(d)> mask_;
};

/// Calls body(first, part) on each vector of a row. The whole ones are compiled without masks.
template <typename Body>
HWY_INLINE void for_each_part(std::int64_t cols, const Body& body) {
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t c = 0;
  for (; c + lanes <= cols; c += lanes) body(c, Part(lanes));
  if (c < cols) body(c, Part(cols - c));
}

HWY_INLINE Vector activated(Activation activation, Vector z) {
  if (activation == Activation::Identity) return z;
  if (activation == Activation::Relu) return hn::IfThenZeroElse(hn::Lt(z, hn::Zero(d)), z);
  const Vector half = hn::Set(d, 0.5F);
  const Vector result = activation == Activation::Tanh
                            ? hn::Tanh(d, z)
                            : hn::MulAdd(hn::Tanh(d, hn::Mul(z, half)), half, half);
  return hn::IfThenElse(hn::IsNaN(z), z, result);
}

HWY_INLINE Vector through_activation(Activation activation, Vector result, Vector gradient) {
  switch (activation) {
    case Activation::Relu:
      return hn::IfThenElseZero(hn::Gt(result, hn::Zero(d)), gradient);
    case Activation::Tanh:
      return hn::Mul(gradient, hn::NegMulAdd(result, result, hn::Set(d, 1)));
    case Activation::Sigmoid:
      return hn::Mul(gradient, hn::NegMulAdd(result, result, result));
    default:
      return gradient;
  }
}

float row_dot(const float* a, const float* b, std::int64_t cols) {
  Vector sum = hn::Zero(d);
  for_each_part(cols, [&](std::int64_t c, const Part& part)
                          HWY_ATTR { sum = hn::MulAdd(part.load(a + c), part.load(b + c), sum); });
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

HWY_FLATTEN void activate_rows(ActivateArgs args, Block rows) {
  const std::int64_t cols = args.z.cols;
  for (std::int64_t r = rows.first; r < rows.last; ++r) {
    float* z = args.z.row(r);
    for_each_part(cols, [&](std::int64_t c, const Part& part) HWY_ATTR {
      Vector value = part.load(z + c);
      if (args.bias != nullptr) value = hn::Add(value, part.load(args.bias + c));
      part.store(activated(args.epilogue.activation, value), z + c);
    });
    float norm = 1;
    if (args.epilogue.normalize) {
      norm = std::max(std::sqrt(row_dot(z, z, cols)), kLeastNorm);
      for_each_part(cols, [&](std::int64_t c, const Part& part) HWY_ATTR {
        part.store(hn::Mul(part.load(z + c), hn::Set(d, 1 / norm)), z + c);
      });
    }
    if (args.norms != nullptr) args.norms[r] = norm;
  }
}

/// `column_sums` is padded to whole vectors.
HWY_FLATTEN void backward_rows(ActivateBackwardArgs args, Block rows, float* column_sums) {
  const std::int64_t cols = args.y.cols;
  for (std::int64_t r = rows.first; r < rows.last; ++r) {
    const float* y = args.y.row(r);
    const float* y_gradient = args.y_gradient.row(r);
    const float norm = args.epilogue.normalize ? args.norms[r] : 1;
    const bool on_sphere = args.epilogue.normalize && norm > kLeastNorm;
    const Vector along_y = hn::Set(d, on_sphere ? row_dot(y, y_gradient, cols) : 0);
    for_each_part(cols, [&](std::int64_t c, const Part& part) HWY_ATTR {
      Vector result = part.load(y + c);
      Vector slope = part.load(y_gradient + c);
      if (args.epilogue.normalize) {
        slope = hn::Mul(hn::NegMulAdd(result, along_y, slope), hn::Set(d, 1 / norm));
        result = hn::Mul(result, hn::Set(d, norm));
      }
      slope = through_activation(args.epilogue.activation, result, slope);
      part.store(slope, args.z_gradient.row(r) + c);
      hn::StoreU(hn::Add(hn::LoadU(d, column_sums + c), slope), d, column_sums + c);
    });
  }
}

HWY_FLATTEN void change_run(ActivateChangeArgs args, std::int64_t row, std::int64_t first,
                            std::int64_t last) {
  const float* z = args.z.row(row) + first;
  float* y = args.y.row(row) + first;
  float* change = args.change.row(row) + first;
  for_each_part(last - first, [&](std::int64_t c, const Part& part) HWY_ATTR {
    const Vector result = activated(args.activation, part.load(z + c));
    part.store(hn::Sub(result, part.load(y + c)), change + c);
    part.store(result, y + c);
  });
}

/// As its bits, which are ordered like floats that are not negative, with NaN above them all.
HWY_FLATTEN std::uint32_t largest_square(MatrixView<const float> x, Block rows) {
  std::uint32_t largest = 0;
  for (std::int64_t r = rows.first; r < rows.last; ++r) {
    largest = std::max(largest, std::bit_cast<std::uint32_t>(row_dot(x.row(r), x.row(r), x.cols)));
  }
  return largest;
}

}  // namespace
}  // namespace hopvec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopvec::kernels {

HWY_EXPORT(activate_rows);
HWY_EXPORT(backward_rows);
HWY_EXPORT(change_run);
HWY_EXPORT(largest_square);

void CpuBackend::activate(const ActivateArgs& args) {
  Blocks(args.z.rows, args.z.cols).for_each(threads_, [&](Block rows) {
    HWY_DYNAMIC_DISPATCH(activate_rows)(args, rows);
  });
}

void CpuBackend::activate_backward(const ActivateBackwardArgs& args) {
  constexpr std::int64_t kWidestVector = 64;
  const Blocks blocks(args.y.rows, args.y.cols);
  const std::int64_t stride = round_up(args.y.cols, kWidestVector);
  auto* sums = reinterpret_cast<float*>(scratch(blocks.bound() * stride * sizeof(float)));
  blocks.for_each(threads_, [&](Block rows) {
    std::fill_n(sums + rows.index * stride, stride, 0.0F);
    HWY_DYNAMIC_DISPATCH(backward_rows)(args, rows, sums + rows.index * stride);
  });
  if (args.bias_gradient == nullptr) return;
  std::copy_n(sums, args.y.cols, args.bias_gradient);
  for (std::int64_t block = 1; block < blocks.count(); ++block) {
    const float* part = sums + block * stride;
    for (std::int64_t c = 0; c < args.y.cols; ++c) args.bias_gradient[c] += part[c];
  }
}

void CpuBackend::activate_change(const ActivateChangeArgs& args) {
  for_each_run(threads_, args.z.rows, args.z.cols,
               [&](std::int64_t row, std::int64_t first, std::int64_t last) {
                 HWY_DYNAMIC_DISPATCH(change_run)(args, row, first, last);
               });
}

void CpuBackend::longest_row(const LongestRowArgs& args) {
  const Blocks blocks(args.x.rows, args.x.cols);
  auto* squares = reinterpret_cast<std::uint32_t*>(scratch(blocks.bound() * sizeof(std::uint32_t)));
  blocks.for_each(threads_, [&](Block rows) {
    squares[rows.index] = HWY_DYNAMIC_DISPATCH(largest_square)(args.x, rows);
  });
  *args.length =
      std::sqrt(std::bit_cast<float>(*std::max_element(squares, squares + blocks.count())));
}

}  // namespace hopvec::kernels
#endif
