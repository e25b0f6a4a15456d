#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/model/model_data.hpp"

namespace hopvec {

struct Parameter {
  MatrixView<float> value;
  MatrixView<float> gradient;  ///< Empty if the parameters are not trained.
};

struct LayerParameters {
  Parameter weights;
  Parameter bias;
};

/// A matrix of one row, such as a bias.
inline Span<float> as_span(MatrixView<float> row) {
  return {row.data, row.rows * row.cols, row.device};
}

/// A network's tensors in one device buffer and their gradients in another, so that one call
/// updates, copies or exchanges them all.
class Parameters {
 public:
  /// Initialised at random, to be trained.
  Parameters(Context& context, std::vector<TensorSpec> specs, std::uint64_t seed);
  /// With stored values, and no gradients.
  Parameters(Context& context, std::vector<TensorSpec> specs, const Tensors& tensors);

  [[nodiscard]] bool trained() const { return gradients_.rows() > 0; }
  [[nodiscard]] Parameter operator[](std::string_view name);
  /// Those that add_layer_specs() named.
  [[nodiscard]] LayerParameters layer(const std::string& name) {
    return {(*this)[name + ".weights"], (*this)[name + ".bias"]};
  }
  /// One row.
  [[nodiscard]] MatrixView<float> values() { return values_.view(); }
  [[nodiscard]] MatrixView<float> gradients() { return gradients_.view(); }
  /// With a copy of the architecture's tensors.
  [[nodiscard]] Model::Data model(Context& context, const Architecture& architecture);

 private:
  Parameters(Context& context, std::vector<TensorSpec> specs);

  std::vector<TensorSpec> specs_;
  std::vector<std::int64_t> offsets_;
  Matrix<> values_;
  Matrix<> gradients_;
};

}  // namespace hopvec
