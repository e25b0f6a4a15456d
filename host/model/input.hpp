#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/stage.hpp"
#include "host/model/stored_matrix.hpp"

namespace hopvec {

/// The matrix X that a stage multiplies by its weights, with dropout on its elements.
class StageInput {
 public:
  virtual ~StageInput() = default;

  [[nodiscard]] virtual std::int64_t rows() const = 0;
  /// Chooses the elements that the pass reads.
  virtual void begin(Context& context, const Pass& pass) = 0;
  /// out = X * weights.
  virtual void multiply(Context& context, MatrixView<const float> weights,
                        MatrixView<float> out) const = 0;
  /// weights_gradient = transpose(X) * out_gradient.
  virtual void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                                 MatrixView<float> weights_gradient) const = 0;
  /// Takes the gradient of X as the pass read it back through the dropout.
  virtual void dropout_backward(Context& /*context*/, const Pass& /*pass*/,
                                MatrixView<float> /*gradient*/) const {}
};

class DenseInput final : public StageInput {
 public:
  /// `x` is on the device, and must outlive it. With `bf16` it is read rounded, if it is not yet.
  DenseInput(Context& context, StoredView x, InputDropout dropout, bool bf16 = false);
  DenseInput(Context& context, StoredMatrix x, InputDropout dropout);

  /// From now on it has no more rows than `most_rows` gives at each pass.
  void follow(std::function<std::int64_t()> most_rows) { most_rows_ = std::move(most_rows); }

  /// As the latest pass reads it.
  [[nodiscard]] const StoredView& view() const { return current_; }
  [[nodiscard]] std::int64_t rows() const override;
  void begin(Context& context, const Pass& pass) override;
  void multiply(Context& context, MatrixView<const float> weights,
                MatrixView<float> out) const override;
  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const override;
  void dropout_backward(Context& context, const Pass& pass,
                        MatrixView<float> gradient) const override;

 private:
  template <typename From, typename To>
  void drop(Context& context, const Pass& pass, MatrixView<const From> x, MatrixView<To> out) const;

  StoredMatrix owned_;
  StoredView x_;
  std::function<std::int64_t()> most_rows_;
  InputDropout dropout_;
  StoredMatrix changed_;  ///< x after dropout or rounding, in the type that passes read.
  StoredView current_;
};

inline std::unique_ptr<DenseInput> dense_input(Context& context, StoredView x, InputDropout dropout,
                                               bool bf16 = false) {
  return std::make_unique<DenseInput>(context, x, dropout, bf16);
}

/// Scaled, and made a block at a time, so that the host never holds a second copy.
StoredMatrix placed_features(Context& context, const NetworkSetup& setup, bool bf16);

/// Multiplying by it is an aggregation over the rows of the other factor. `x` has weights.
std::unique_ptr<StageInput> sparse_input(Context& context, const Csr& x, InputDropout dropout,
                                         bool trained);

/// The same, of the scaled features.
std::unique_ptr<StageInput> sparse_feature_input(const NetworkSetup& setup, InputDropout dropout);

/// Throws Error unless the features fit the graph and the model.
void check_features(const NetworkSetup& setup);

}  // namespace hopvec
