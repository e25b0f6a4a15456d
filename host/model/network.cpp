#include "host/model/network.hpp"

#include <algorithm>
#include <utility>

namespace hopvec {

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
  return embeddings_;
}

}  // namespace hopvec
