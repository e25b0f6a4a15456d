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
  for (std::size_t stage = stages_.size(); stage-- > 0;) {
    stages_[stage]->backward(context_, pass, gradients_[stage].view(),
                             stage == 0 ? MatrixView<float>{} : gradients_[stage - 1].view());
  }
}

HostMatrix<> Network::embed() {
  forward({});
  return to_host(context_, embeddings_);
}

}  // namespace hopvec
