// An aggregation stack trains on the sampled neighbourhoods of its seeds, and infers on the whole
// graph with the same parameters.
#include <limits>
#include <utility>
#include <vector>

#include "host/model/batch_sampler.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"
#include "host/runtime/shipment.hpp"
#include "host/training/batches/batches.hpp"

namespace hopvec {
namespace {

std::int64_t checked_size(std::int64_t seeds, std::span<const int> fanout) {
  std::int64_t reached = seeds;
  for (const int count : fanout) {
    require(reached <= std::numeric_limits<NodeId>::max() / (count + 1),
            "a batch of {} with this fan-out samples more than 2^31 - 1 nodes", seeds);
    reached *= count + 1;
  }
  return seeds;
}

class Sampled : public Batches {
 protected:
  Sampled(const TrainingSetup& setup, const NetworkSetup& network, PlacedGraph graph)
      : Batches(setup, graph.context, {&setup.data, 1}),
        context(setup.context),
        architecture(network.architecture),
        parameters(network.parameters),
        sampler(std::move(graph), setup.method.sampling.fanout,
                checked_size(seeds->nodes.size(), setup.method.sampling.fanout),
                std::get<AggregationEncoder>(architecture.encoder).combine != Combine::None) {}

  void sample(std::uint64_t seed, const Step& step) {
    copy(home, seeds->nodes.view(), sampler.batch());
    sampler.sample(seed, step);
  }

  std::unique_ptr<Network> stack_on(const ResidentInput& input, bool trained) {
    return make_resident_stack(context, architecture, parameters, input, trained);
  }

  Context context;
  const Architecture& architecture;
  Parameters& parameters;
  BatchSampler sampler;
};

/// Everything is on the device, so a step samples there and never waits.
class Resident final : public Sampled {
 public:
  Resident(const TrainingSetup& setup, const NetworkSetup& network)
      : Sampled(setup, network, place_on_device(network)) {
    const PlacedGraph& graph = sampler.graph();
    networks.push_back(stack_on(sampler.input(), true));
    exact_ = stack_on({std::vector(setup.method.sampling.fanout.size(), graph.plan),
                       graph.features.view(), graph.features.view()},
                      false);
    // A GPU would have to wait for the host to learn each hop's size.
    if (home.device().kind != DeviceKind::Cpu) return;
    reserve_work_space(*networks.front());
    sampler.merge_repeats();
  }

  Batch queue(std::size_t graph, const Pass& pass) override {
    sample(pass.seed, pass.step);
    return seeds->batch(graph, sampler.present(), seeds->values.view());
  }

  MatrixView<const float> infer(std::size_t /*graph*/) override { return exact_->forward({}); }
  HostMatrix<> embed() override { return exact_->embed(); }

 private:
  /// By a pass at full size, after which no merged batch needs more.
  void reserve_work_space(Network& network) {
    const Pass pass{.training = true};
    zero(home, sampler.batch());
    sampler.sample(pass.seed, pass.step);
    network.forward(pass);
    zero(home, network.output_gradient());
    network.backward(pass);
  }

  std::unique_ptr<Network> exact_;
};

/// The graph and the features stay on the host, which prepares and sends the next batch while the
/// device trains on this one. It aggregates the outermost hop itself: that reads no more than
/// gathering those rows would, and sends one row in place of a fan-out of them.
class Streamed final : public Sampled {
 public:
  Streamed(const TrainingSetup& setup, const NetworkSetup& network)
      : Sampled(setup, network, place_on_host(network)),
        seed_(setup.options.seed),
        steps_(seeds->per_epoch * setup.method.epochs),
        at_home_(sampler.input()),
        aggregated_(home, at_home_.plans.front().rows(), at_home_.features.cols),
        present_(context, sampler.present().size),
        nodes_(context, at_home_.nodes.size),
        shipment_(context),
        values_(mirror(seeds->values.view())) {
    shipment_.add(sampler.present(), present_.view());
    shipment_.add(at_home_.nodes, nodes_.view());
    ResidentInput input{.plans = {identity_plan(context, aggregated_.rows())},
                        .features = mirror(aggregated_.view()),
                        .own_features = mirror(at_home_.own_features),
                        .nodes = nodes_.view()};
    for (const AggregationPlan& hop : sampler.mirror_inner_plans(context, shipment_)) {
      input.plans.push_back(hop);
    }
    networks.push_back(stack_on(input, true));
  }

  std::int64_t draw(std::int64_t number) override {
    if (sent_ != number) send(number);
    shipment_.deliver();
    return sent_count_;
  }
  Batch queue(std::size_t graph, const Pass& /*pass*/) override {
    return seeds->batch(graph, present_.view(), values_);
  }
  void prepare(std::int64_t next) override {
    if (next < steps_) send(next);
  }

  MatrixView<const float> infer(std::size_t /*graph*/) override {
    outputs_ = {};
    outputs_ = in_blocks(at_home_.plans.size());
    return outputs_.view();
  }
  HostMatrix<> embed() override {
    return in_blocks(std::get<AggregationEncoder>(architecture.encoder).widths.size());
  }

 private:
  MatrixView<const float> mirror(MatrixView<const float> source) {
    const MatrixView<float> target =
        mirrors_.emplace_back(context, source.rows, source.cols).view();
    shipment_.add(source, target);
    return target;
  }

  void send(std::int64_t number) {
    sent_count_ = seeds->draw(number);
    sample(seed_, {static_cast<std::uint64_t>(number)});
    aggregate(home, at_home_.plans.front(), at_home_.features, aggregated_.view());
    shipment_.send();
    sent_ = number;
  }

  HostMatrix<> in_blocks(std::size_t layers) {
    return infer_in_blocks(context, architecture, parameters, sampler.graph(), layers,
                           present_.size());
  }

  std::uint64_t seed_;
  std::int64_t steps_;
  ResidentInput at_home_;
  Matrix<> aggregated_;
  Buffer<NodeId> present_;
  Buffer<NodeId> nodes_;
  std::vector<Matrix<>> mirrors_;
  Shipment shipment_;
  MatrixView<const float> values_;
  std::int64_t sent_ = -1;
  std::int64_t sent_count_ = 0;
  HostMatrix<> outputs_;
};

}  // namespace

std::unique_ptr<Batches> make_sampled_batches(const TrainingSetup& setup,
                                              const NetworkSetup& network) {
  if (setup.streamed) return std::make_unique<Streamed>(setup, network);
  return std::make_unique<Resident>(setup, network);
}

}  // namespace hopvec
