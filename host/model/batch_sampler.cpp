#include "host/model/batch_sampler.hpp"

#include <utility>

#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"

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
  ResidentInput input{.features = graph_.features.view(),
                      .own_features = own_features_.view(),
                      .nodes = nodes_.view()};
  for (const SampledBlock& hop : hops_) input.plans.insert(input.plans.begin(), hop.plan());
  return input;
}

std::vector<AggregationPlan> BatchSampler::mirror_inner_plans(Context& context,
                                                              Shipment& shipment) const {
  std::vector<AggregationPlan> plans;
  for (std::size_t hop = hops_.size() - 1; hop-- > 0;)
    plans.push_back(hops_[hop].mirror(context, shipment));
  return plans;
}

void BatchSampler::merge_repeats() {
  places_ = Buffer<NodeId>(graph_.context, std::vector(graph_.plan.rows(), kNoNode));
}

void BatchSampler::sample(std::uint64_t seed, const Step& step) {
  const bool merges = places_.size() > 0 && !only_counts(graph_.context);
  std::int64_t rows = present_.size();
  for (std::uint32_t hop = 0; hop < hops_.size(); ++hop) {
    if (merges) hops_[hop].resize(rows);
    const bool inner = hop + 1 < hops_.size();
    const std::int64_t slots = inner ? hops_[hop].plan().cols() - rows : 0;
    hops_[hop].sample(graph_.context, nodes_.view().subspan(0, rows),
                      nodes_.view().subspan(rows, slots), {seed, hop, step},
                      hop == 0 ? present_.view() : Span<NodeId>{});
    if (inner && merges) hops_[hop].merge_repeats(nodes_.view(), places_.view());
    if (inner) rows = hops_[hop].plan().cols();
  }
  if (own_features_.rows() > 0) {
    gather_rows(graph_.context, graph_.features.view(), nodes_.view().subspan(0, rows),
                own_features_.view().row_block(0, rows));
  }
}

}  // namespace hopvec
