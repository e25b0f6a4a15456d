#include "host/model/batch_sampler.hpp"

#include <utility>

#include "host/ops/dense.hpp"

namespace hopvec {

BatchSampler::BatchSampler(PlacedGraph graph, std::span<const int> fanout, std::int64_t batch_size,
                           bool reads_self)
    : graph_(std::move(graph)), present_(graph_.context, batch_size) {
  for (const int count : fanout) {
    const std::int64_t rows = hops_.empty() ? batch_size : hops_.back().plan().cols();
    hops_.emplace_back(graph_.context, graph_.plan,
                       BlockShape{rows, count, hops_.size() + 1 == fanout.size()});
  }
  nodes_ = Buffer<NodeId>(graph_.context, hops_.back().plan().rows());
  if (reads_self) own_features_ = Matrix<>(graph_.context, nodes_.size(), graph_.features.cols());
}

ResidentInput BatchSampler::input() const {
  ResidentInput input{.features = graph_.features.view(), .own_features = own_features_.view()};
  for (const SampledBlock& hop : hops_) input.plans.insert(input.plans.begin(), hop.plan());
  return input;
}

void BatchSampler::sample(std::uint64_t seed, const Step& step) {
  for (std::uint32_t hop = 0; hop < hops_.size(); ++hop) {
    const std::int64_t rows = hops_[hop].plan().rows();
    const std::int64_t slots = hop + 1 < hops_.size() ? hops_[hop].plan().cols() - rows : 0;
    hops_[hop].sample(graph_.context, nodes_.view().subspan(0, rows),
                      nodes_.view().subspan(rows, slots), {seed, hop, step},
                      hop == 0 ? present_.view() : Span<NodeId>{});
  }
  if (own_features_.rows() > 0) {
    gather_rows(graph_.context, graph_.features.view(), nodes_.view(), own_features_.view());
  }
}

}  // namespace hopvec
