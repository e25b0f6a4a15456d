#include "host/model/sampled_network.hpp"

#include <limits>
#include <vector>

#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"
#include "host/runtime/shipment.hpp"

namespace hopvec {
namespace {

void check_shape(const Architecture& architecture, const SampledShape& shape) {
  require(aggregates_apart(architecture.encoder),
          "the maxpool aggregator cannot be trained on sampled batches; mean, sum and max can");
  const std::size_t layers = aggregating_layers(architecture);
  require(shape.fanout.size() == layers,
          "the fan-out needs a number for each of {} layers, but has {}", layers,
          shape.fanout.size());
  std::int64_t reached = shape.batch_size;
  for (const int count : shape.fanout) {
    require(count >= 1 && count <= kMostFanout, "a fan-out must be from 1 to {}, not {}",
            kMostFanout, count);
    require(reached <= std::numeric_limits<NodeId>::max() / (count + 1),
            "a batch of {} with this fan-out samples more than 2^31 - 1 nodes", shape.batch_size);
    reached *= count + 1;
  }
}

/// Everything is on the device, so a step samples there and never waits.
class ResidentNetwork final : public SampledNetwork {
 public:
  ResidentNetwork(const NetworkSetup& setup, const SampledShape& shape)
      : SampledNetwork(place_on_device(setup), setup.architecture, shape) {
    const auto stack = [&](const ResidentInput& input, bool trained) {
      return make_resident_stack(home(), setup.architecture, setup.parameters, input, trained);
    };
    const PlacedGraph& graph = sampler.graph();
    sampled_ = stack(sampler.input(), true);
    exact_ = stack({std::vector(shape.fanout.size(), graph.plan), graph.features.view(),
                    graph.features.view()},
                   false);
    // A GPU would have to wait for the host to learn each hop's size.
    if (home().device().kind != DeviceKind::Cpu) return;
    reserve_work_space();
    sampler.merge_repeats();
  }

  [[nodiscard]] bool streamed() const override { return false; }
  MatrixView<float> inlet(MatrixView<float> target) override { return target; }

  void step(std::int64_t number, std::uint64_t /*seed*/, const Fill& fill,
            const std::function<void()>& train) override {
    fill(number);
    train();
  }

  MatrixView<const float> forward(const Pass& pass) override {
    sampler.sample(pass.seed, pass.step);
    return sampled_->forward(pass);
  }

  [[nodiscard]] Span<const NodeId> present() const override { return sampler.present(); }
  Network& sampled() override { return *sampled_; }
  MatrixView<const float> exact_outputs() override { return exact_->forward({}); }
  HostMatrix<> embed() override { return exact_->embed(); }

 private:
  /// By a pass at full size, after which no merged batch needs more.
  void reserve_work_space() {
    const Pass pass{.training = true};
    zero(home(), batch());
    forward(pass);
    zero(home(), sampled_->output_gradient());
    sampled_->backward(pass);
  }

  std::unique_ptr<Network> sampled_;
  std::unique_ptr<Network> exact_;
};

/// The host prepares and sends the next batch while the device trains on this one. It aggregates
/// the outermost hop itself: that reads no more than gathering those rows would, and sends one row
/// in place of a fan-out of them.
class StreamedNetwork final : public SampledNetwork {
 public:
  StreamedNetwork(const NetworkSetup& setup, const SampledShape& shape)
      : SampledNetwork(place_on_host(setup), setup.architecture, shape),
        context_(setup.context),
        architecture_(setup.architecture),
        parameters_(setup.parameters),
        at_home_(sampler.input()),
        present_(context_, shape.batch_size),
        nodes_(context_, at_home_.nodes.size),
        shipment_(context_) {
    const std::int64_t rows = at_home_.plans.front().rows();
    aggregated_ = Matrix<>(home(), rows, at_home_.features.cols);
    shipment_.add(sampler.present(), present_.view());
    shipment_.add(at_home_.nodes, nodes_.view());
    ResidentInput input{
        {identity_plan(context_, rows)}, mirror(aggregated_.view()), mirror(at_home_.own_features)};
    input.nodes = nodes_.view();
    for (const AggregationPlan& hop : sampler.mirror_inner_plans(context_, shipment_)) {
      input.plans.push_back(hop);
    }
    sampled_ = make_resident_stack(context_, architecture_, parameters_, input, true);
  }

  [[nodiscard]] bool streamed() const override { return true; }

  MatrixView<float> inlet(MatrixView<float> target) override {
    const MatrixView<float> source =
        matrices_.emplace_back(home(), target.rows, target.cols).view();
    shipment_.add(source, target);
    return source;
  }

  void step(std::int64_t number, std::uint64_t seed, const Fill& fill,
            const std::function<void()>& train) override {
    if (sent_ != number) send(number, seed, fill);
    shipment_.deliver();
    train();
    send(number + 1, seed, fill);
  }

  MatrixView<const float> forward(const Pass& pass) override { return sampled_->forward(pass); }
  [[nodiscard]] Span<const NodeId> present() const override { return present_.view(); }
  Network& sampled() override { return *sampled_; }

  MatrixView<const float> exact_outputs() override {
    outputs_ = {};
    outputs_ = infer(at_home_.plans.size());
    return outputs_.view();
  }
  HostMatrix<> embed() override {
    return infer(std::get<AggregationEncoder>(architecture_.encoder).widths.size());
  }

 private:
  MatrixView<const float> mirror(MatrixView<const float> source) {
    const MatrixView<float> target =
        matrices_.emplace_back(context_, source.rows, source.cols).view();
    shipment_.add(source, target);
    return target;
  }

  void send(std::int64_t number, std::uint64_t seed, const Fill& fill) {
    fill(number);
    sampler.sample(seed, {static_cast<std::uint64_t>(number)});
    aggregate(home(), at_home_.plans.front(), at_home_.features, aggregated_.view());
    shipment_.send();
    sent_ = number;
  }

  HostMatrix<> infer(std::size_t layers) {
    return infer_in_blocks(context_, architecture_, parameters_, sampler.graph(), layers,
                           present_.size());
  }

  Context context_;
  const Architecture& architecture_;
  Parameters& parameters_;
  ResidentInput at_home_;
  Matrix<> aggregated_;
  Buffer<NodeId> present_;
  Buffer<NodeId> nodes_;
  std::vector<Matrix<>> matrices_;  ///< The other ends of mirrors and inlets.
  Shipment shipment_;
  std::int64_t sent_ = -1;
  std::unique_ptr<Network> sampled_;
  HostMatrix<> outputs_;
};

}  // namespace

std::unique_ptr<SampledNetwork> make_sampled_network(const NetworkSetup& setup,
                                                     const SampledShape& shape) {
  check_shape(setup.architecture, shape);
  if (shape.streamed) return std::make_unique<StreamedNetwork>(setup, shape);
  return std::make_unique<ResidentNetwork>(setup, shape);
}

}  // namespace hopvec
