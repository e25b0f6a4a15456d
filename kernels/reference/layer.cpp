#include "kernels/common/layer.hpp"

#include <algorithm>
#include <vector>

#include "kernels/common/activate.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

Fusion ReferenceBackend::fusion(const FusedLayerShape& /*shape*/) const {
  return Fusion::Possible;
}

void ReferenceBackend::fused_layer(const FusedLayerArgs& args) {
  const FusedLayerShape& shape = args.shape;
  std::vector<float> memory(shape.rows * shape.depth());
  const MatrixView<float> combined{memory.data(), shape.rows, shape.depth(), shape.depth()};
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    for (std::int64_t col = 0; col < shape.self_width; ++col) {
      combined.row(row)[col] =
          std::visit([&](auto self) { return to_float(self.row(row)[col]); }, args.self);
    }
  }
  const MatrixView<float> part = combined.col_block(shape.neighbor_offset(), shape.neighbor_width);
  aggregate({args.rows, args.reduction, args.neighbors, part, true, args.argmax});
  for (std::int64_t row = 0; row < args.aggregate.rows; ++row) {
    std::copy_n(part.row(row), part.cols, args.aggregate.row(row));
  }
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    for (std::int64_t col = 0; col < shape.out_width; ++col) {
      double sum = 0;
      for (std::int64_t k = 0; k < shape.depth(); ++k) {
        sum += static_cast<double>(combined.row(row)[k]) * args.weight(k, col);
      }
      args.y.row(row)[col] = static_cast<float>(sum);
    }
  }
  activate({args.epilogue, args.y, args.bias, args.norms});
}

}  // namespace hopvec::kernels
