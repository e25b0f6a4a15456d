#include "host/model/sampled_network.hpp"

#include <limits>

#include "host/model/features.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

const AggregationEncoder& encoder_of(const Architecture& architecture) {
  return std::get<AggregationEncoder>(architecture.encoder);
}

const Architecture& checked(const Architecture& architecture, std::span<const int> fanout,
                            std::int64_t batch_size) {
  const AggregationEncoder& encoder = encoder_of(architecture);
  require(encoder.aggregator != Aggregator::MaxPool,
          "the maxpool aggregator cannot be trained on sampled batches; mean, sum and max can");
  const std::size_t layers = encoder.widths.size() + (architecture.classes > 0 ? 1 : 0);
  require(fanout.size() == layers, "the fan-out needs a number for each of {} layers, but has {}",
          layers, fanout.size());
  std::int64_t reached = batch_size;
  for (const int count : fanout) {
    require(count >= 1 && count <= kMostFanout, "a fan-out must be from 1 to {}, not {}",
            kMostFanout, count);
    require(reached <= std::numeric_limits<NodeId>::max() / (count + 1),
            "a batch of {} with this fan-out samples more than 2^31 - 1 nodes", batch_size);
    reached *= count + 1;
  }
  return architecture;
}

Matrix<> features_on_device(const NetworkSetup& setup) {
  const bool scale = encoder_of(setup.architecture).scale_features;
  const auto* dense = std::get_if<HostMatrix<>>(&setup.features);
  if (dense != nullptr && !scale) return {setup.context, dense->view()};
  return {setup.context, dense_features(setup.features, scale).view()};
}

}  // namespace

SampledNetwork::SampledNetwork(const NetworkSetup& setup, std::span<const int> fanout,
                               std::int64_t batch_size)
    : context_(setup.context),
      architecture_(checked(setup.architecture, fanout, batch_size)),
      parameters_(setup.parameters),
      whole_(context_, setup.graph.incoming(),
             {reduce_of(encoder_of(architecture_).aggregator), false}),
      features_(features_on_device(setup)),
      present_(context_, batch_size) {
  ResidentInput input{.features = features_.view()};
  for (const int count : fanout) {
    const std::int64_t rows = hops_.empty() ? batch_size : hops_.back().plan().cols();
    hops_.emplace_back(context_, whole_,
                       BlockShape{rows, count, hops_.size() + 1 == fanout.size()});
    input.plans.insert(input.plans.begin(), hops_.back().plan());
  }
  nodes_ = Buffer<NodeId>(context_, hops_.back().plan().rows());
  if (encoder_of(architecture_).combine != Combine::None) {
    own_features_ = Matrix<>(context_, nodes_.size(), features_.cols());
  }
  input.own_features = own_features_.view();
  sampled_ = make_resident_stack(context_, architecture_, parameters_, input, true);
}

MatrixView<const float> SampledNetwork::forward(const Pass& pass) {
  for (std::uint32_t hop = 0; hop < hops_.size(); ++hop) {
    const std::int64_t rows = hops_[hop].plan().rows();
    const std::int64_t slots = hop + 1 < hops_.size() ? hops_[hop].plan().cols() - rows : 0;
    hops_[hop].sample(context_, nodes_.view().subspan(0, rows), nodes_.view().subspan(rows, slots),
                      {pass.seed, hop, pass.step}, hop == 0 ? present_.view() : Span<NodeId>{});
  }
  if (own_features_.rows() > 0) {
    gather_rows(context_, features_.view(), nodes_.view(), own_features_.view());
  }
  return sampled_->forward(pass);
}

Network& SampledNetwork::exact() {
  if (!exact_) {
    const ResidentInput input{std::vector(hops_.size(), whole_), features_.view(),
                              features_.view()};
    exact_ = make_resident_stack(context_, architecture_, parameters_, input, false);
  }
  return *exact_;
}

}  // namespace hopvec
