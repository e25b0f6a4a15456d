#include "host/model/network.hpp"

#include <algorithm>
#include <utility>

namespace hopvec {
namespace {

/// An objective may read any row, and each rank's has terms for any.
class JoiningStage final : public Stage {
 public:
  JoiningStage(Context& context, SplitRows& split, MatrixView<const float> input)
      : split_(split), input_(input), output_(context, split.all(), input.cols) {}

  void forward(Context& context, const Pass& /*pass*/) override {
    copy(context, input_, split_.own().of(output_.view()));
    split_.complete(context, detail::bytes_of<std::byte>(output_.view()));
  }
  void backward(Context& context, const Pass& /*pass*/, MatrixView<float> gradient,
                MatrixView<float> input_gradient) override {
    copy(context, split_.sum_own(context, gradient), input_gradient);
  }
  [[nodiscard]] MatrixView<const float> output() const override { return output_.view(); }
  [[nodiscard]] bool waits() const override { return true; }

 private:
  SplitRows& split_;
  MatrixView<const float> input_;
  Matrix<> output_;
};

}  // namespace

void Network::join_ranks() {
  if (split_) add(std::make_unique<JoiningStage>(context_, *split_, outputs()));
}

void Network::add(std::unique_ptr<Stage> stage) {
  stages_.push_back(std::move(stage));
  gradients_.emplace_back(context_, trained_ ? outputs().rows : 0, outputs().cols);
}

bool Network::waits() const {
  return std::ranges::any_of(stages_, [](const auto& stage) { return stage->waits(); });
}

MatrixView<const float> Network::forward(const Pass& pass) {
  for (const auto& stage : stages_) stage->forward(context_, pass);
  return outputs();
}

void Network::backward(const Pass& pass) {
  const auto gradient = [&](std::size_t stage) {
    return gradients_[stage].view().row_block(0, stages_[stage]->output().rows);
  };
  for (std::size_t stage = stages_.size(); stage-- > 0;) {
    stages_[stage]->backward(context_, pass, gradient(stage),
                             stage == 0 ? MatrixView<float>{} : gradient(stage - 1));
  }
}

MatrixView<const float> Network::embed_in_place() {
  forward({});
  return split_ ? split_->gather(context_, embeddings_) : embeddings_;
}

}  // namespace hopvec
