// h[i] = relu(x[i] * V + b) + contraction * the weighted mean, over neighbours j, of
// tanh(h[j] * W + x[j] * U). W is a blend of the identity and a matrix of Frobenius norm 1, so it
// stretches no vector, whatever the parameters.
#include <utility>

#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/fixed_point.hpp"
#include "host/model/linear_stage.hpp"
#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {
namespace {

constexpr float kIdentityShare = 0.9F;
constexpr Epilogue kUnitLength{.normalize = true};

constexpr const char* kOwn = "own";
constexpr const char* kSent = "sent.weights";
constexpr const char* kMixing = "mixing.weights";

MatrixView<float> as_row(MatrixView<float> packed) {
  return as_matrix(as_span(packed), 1, packed.rows * packed.cols);
}

class FixedPointStage final : public Stage {
 public:
  FixedPointStage(const NetworkSetup& setup, const FixedPointEncoder& encoder,
                  std::shared_ptr<StageInput> input)
      : sent_weights_(setup.parameters[kSent]),
        mixing_weights_(setup.parameters[kMixing]),
        input_(std::move(input)),
        own_(make_linear_stage(setup.context, setup.parameters.layer(kOwn), {Activation::Relu},
                               input_)),
        identity_(setup.context, identity_matrix(encoder.dimensions).view()),
        norm_(setup.context, 1),
        direction_(setup.context, encoder.dimensions, encoder.dimensions),
        solver_(setup.context, setup.graph, encoder, own_->output(), setup.split) {}

  void forward(Context& context, const Pass& pass) override {
    own_->forward(context, pass);
    input_->multiply(context, sent_weights_.value, solver_.sent.view());
    copy(context, mixing_weights_.value, direction_.view());
    activate(context, kUnitLength, as_row(direction_.view()), {}, norm_.view());
    scaled_sum(context, kIdentityShare, identity_.view(), 1 - kIdentityShare, direction_.view(),
               solver_.mixing.view());
    solver_.solve();
  }

  void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                MatrixView<float> /*input_gradient*/) override {
    const MatrixView<float> sent_gradient = solver_.sent.view();
    solver_.differentiate(gradient);
    own_->backward(context, pass, solver_.own_gradient.view(), {});
    input_->multiply_backward(context, sent_gradient, sent_weights_.gradient);

    const MatrixView<float> mixing_gradient = as_row(mixing_weights_.gradient);
    matmul(context, output(), sent_gradient, mixing_weights_.gradient, {.transpose_a = true});
    scale(context, 1 - kIdentityShare, mixing_gradient, mixing_gradient);
    activate_backward(context, kUnitLength, as_row(direction_.view()), norm_.view(),
                      mixing_gradient, mixing_gradient);
  }

  [[nodiscard]] MatrixView<const float> output() const override { return solver_.states.view(); }
  [[nodiscard]] bool waits() const override { return true; }

 private:
  Parameter sent_weights_;
  Parameter mixing_weights_;
  std::shared_ptr<StageInput> input_;
  std::unique_ptr<Stage> own_;
  Matrix<> identity_;
  Buffer<float> norm_;
  Matrix<> direction_;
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
  const InputDropout dropout{.training_rate = setup.architecture.readout ? 0 : encoder.dropout,
                             .first_row = setup.own_rows().first};
  std::unique_ptr<StageInput> input;
  const FeatureScaling& scaling = setup.architecture.scaling;
  check_features(setup);
  if (are_sparse(setup.features, scaling)) {
    input = sparse_feature_input(setup, dropout);
  } else {
    input = std::make_unique<DenseInput>(setup.context,
                                         placed_features(setup.context, setup, false), dropout);
  }
  network.add(std::make_unique<FixedPointStage>(setup, encoder, std::move(input)));
  network.mark_embeddings();
}

}  // namespace hopvec
