#pragma once

#include <memory>
#include <optional>

#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/stage.hpp"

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
  /// `x` is on the device, and must outlive it.
  DenseInput(Context& context, MatrixView<const float> x, InputDropout dropout);
  DenseInput(Context& context, const HostMatrix<>& x, InputDropout dropout);

  /// From now on it has no more rows than `plan` has at each pass.
  void follow(const AggregationPlan& plan) { followed_ = plan; }

  /// As the latest pass reads it.
  [[nodiscard]] MatrixView<const float> view() const { return current_; }
  [[nodiscard]] std::int64_t rows() const override;
  void begin(Context& context, const Pass& pass) override;
  void multiply(Context& context, MatrixView<const float> weights,
                MatrixView<float> out) const override;
  void multiply_backward(Context& context, MatrixView<const float> out_gradient,
                         MatrixView<float> weights_gradient) const override;
  void dropout_backward(Context& context, const Pass& pass,
                        MatrixView<float> gradient) const override;

 private:
  void drop(Context& context, const Pass& pass, MatrixView<const float> x,
            MatrixView<float> out) const;

  Matrix<> owned_;
  MatrixView<const float> x_;
  std::optional<AggregationPlan> followed_;
  InputDropout dropout_;
  Matrix<> dropped_;
  MatrixView<const float> current_;
};

template <typename Source>
std::unique_ptr<DenseInput> dense_input(Context& context, const Source& x, InputDropout dropout) {
  return std::make_unique<DenseInput>(context, x, dropout);
}

/// Multiplying by it is an aggregation over the rows of the other factor. `x` has weights.
std::unique_ptr<StageInput> sparse_input(Context& context, const Csr& x, InputDropout dropout,
                                         bool trained);

/// Throws Error unless the features fit the graph and the model.
void check_features(const NetworkSetup& setup);

}  // namespace hopvec
