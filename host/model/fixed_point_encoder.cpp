// h[i] = relu(x[i] * V + b) + contraction * the weighted mean, over neighbours j, of
// tanh(h[j] * W + x[j] * U). W is a blend of the identity and a matrix of Frobenius norm 1, so it
// stretches no vector, whatever the parameters.
#include <utility>

#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/fixed_point.hpp"
#include "host/model/input.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {
namespace {

constexpr float kIdentityShare = 0.9F;
constexpr Epilogue kOwnEpilogue{Activation::Relu};
constexpr Epilogue kUnitLength{.normalize = true};

constexpr const char* kOwn = "own";
constexpr const char* kSent = "sent.weights";
constexpr const char* kMixing = "mixing.weights";

MatrixView<float> as_row(MatrixView<float> packed) {
  return as_matrix(as_span(packed), 1, packed.rows * packed.cols);
}

HostMatrix<> identity(std::int64_t size) {
  auto matrix = HostMatrix<>::zeros(size, size);
  for (std::int64_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

class FixedPointStage final : public Stage {
 public:
  FixedPointStage(const NetworkSetup& setup, const FixedPointEncoder& encoder,
                  std::unique_ptr<StageInput> input)
      : own_layer_(setup.parameters.layer(kOwn)),
        sent_weights_(setup.parameters[kSent]),
        mixing_weights_(setup.parameters[kMixing]),
        input_(std::move(input)),
        identity_(setup.context, identity(encoder.dimensions).view()),
        norm_(setup.context, 1),
        direction_(setup.context, encoder.dimensions, encoder.dimensions),
        mixing_(setup.context, encoder.dimensions, encoder.dimensions),
        own_(setup.context, input_->rows(), encoder.dimensions),
        sent_(setup.context, input_->rows(), encoder.dimensions),
        states_(setup.context, input_->rows(), encoder.dimensions),
        own_gradient_(setup.context, input_->rows(), encoder.dimensions),
        solver_(setup.context, setup.graph, encoder,
                {own_.view(), mixing_.view(), sent_.view(), states_.view(), own_gradient_.view()}) {
  }

  void forward(Context& context, const Pass& pass) override {
    input_->begin(context, pass);
    input_->multiply(context, own_layer_.weights.value, own_.view());
    activate(context, kOwnEpilogue, own_.view(), as_span(own_layer_.bias.value));
    input_->multiply(context, sent_weights_.value, sent_.view());
    copy(context, mixing_weights_.value, direction_.view());
    activate(context, kUnitLength, as_row(direction_.view()), {}, norm_.view());
    scaled_sum(context, kIdentityShare, identity_.view(), 1 - kIdentityShare, direction_.view(),
               mixing_.view());
    solver_.solve();
  }

  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    const MatrixView<float> own_gradient = own_gradient_.view();
    const MatrixView<float> sent_gradient = sent_.view();
    solver_.differentiate(gradient);
    activate_backward(context, kOwnEpilogue, own_.view(), {}, own_gradient, own_gradient,
                      as_span(own_layer_.bias.gradient));
    input_->multiply_backward(context, own_gradient, own_layer_.weights.gradient);
    input_->multiply_backward(context, sent_gradient, sent_weights_.gradient);

    const MatrixView<float> mixing_gradient = as_row(mixing_weights_.gradient);
    matmul(context, states_.view(), sent_gradient, mixing_weights_.gradient, {.transpose_a = true});
    scale(context, 1 - kIdentityShare, mixing_gradient, mixing_gradient);
    activate_backward(context, kUnitLength, as_row(direction_.view()), norm_.view(),
                      mixing_gradient, mixing_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override { return states_.view(); }
  [[nodiscard]] bool waits() const override { return true; }

 private:
  LayerParameters own_layer_;
  Parameter sent_weights_;
  Parameter mixing_weights_;
  std::unique_ptr<StageInput> input_;
  Matrix<> identity_;
  Buffer<float> norm_;
  Matrix<> direction_;
  Matrix<> mixing_;
  Matrix<> own_;
  Matrix<> sent_;
  Matrix<> states_;
  Matrix<> own_gradient_;
  FixedPoint solver_;
};

}  // namespace

std::vector<TensorSpec> fixed_point_tensors(const Architecture& architecture) {
  const std::int64_t width = embedding_width(architecture.encoder);
  std::vector<TensorSpec> specs{weights_spec(kSent, architecture.inputs, width),
                                weights_spec(kMixing, width, width)};
  add_layer_specs(specs, kOwn, architecture.inputs, width);
  return specs;
}

void add_fixed_point_stage(const NetworkSetup& setup, Network& network) {
  const auto& encoder = std::get<FixedPointEncoder>(setup.architecture.encoder);
  const InputDropout dropout{setup.architecture.readout ? 0 : encoder.dropout};
  std::unique_ptr<StageInput> input;
  const FeatureScaling& scaling = setup.architecture.scaling;
  check_features(setup);
  if (are_sparse(setup.features, scaling)) {
    input = sparse_input(setup.context, sparse_features(setup.features, scaling), dropout,
                         setup.parameters.trained());
  } else {
    input = dense_input(setup.context, dense_features(setup.features, scaling), dropout);
  }
  network.add(std::make_unique<FixedPointStage>(setup, encoder, std::move(input)));
  network.mark_embeddings();
}

}  // namespace hopvec
