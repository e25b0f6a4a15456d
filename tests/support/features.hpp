#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/model/features.hpp"
#include "kernels/common/scalar.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {

/// A device copy of a matrix, rounded to bf16, with huge values in the gaps between its rows.
class Bf16Matrix {
 public:
  Bf16Matrix(Context& context, const HostMatrix<>& values, Layout layout = Layout::Packed) {
    const std::int64_t offset = layout == Layout::Unaligned ? 1 : 0;
    const std::int64_t stride = values.cols + (layout == Layout::Padded ? 16 : offset);
    std::vector<Bf16> host(offset + values.rows * stride, kernels::to_bf16(3e30F));
    for (std::int64_t r = 0; r < values.rows; ++r) {
      for (std::int64_t c = 0; c < values.cols; ++c) {
        host[offset + r * stride + c] = kernels::to_bf16(values(r, c));
      }
    }
    memory_ = Buffer<Bf16>(context, host);
    view_ = {memory_.data() + offset, values.rows, values.cols, stride, context.device()};
  }

  [[nodiscard]] MatrixView<const Bf16> view() const { return view_; }

 private:
  Buffer<Bf16> memory_;
  MatrixView<const Bf16> view_;
};

inline HostMatrix<> dense_features(const Features& features, const FeatureScaling& scaling = {}) {
  const Csr shape = sparse_features(features, scaling);
  auto dense = HostMatrix<>::zeros(shape.rows, shape.cols);
  fill_features(features, scaling, 0, dense.view());
  return dense;
}

}  // namespace hopvec::test
