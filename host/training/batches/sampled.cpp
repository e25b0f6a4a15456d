// An aggregation stack trains on the sampled neighbourhoods of its seeds, and infers on the whole
// graph with the same parameters.
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "host/model/placed_graph.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/sampled_block.hpp"
#include "host/training/batches/batches.hpp"
#include "host/training/batches/hot_rows.hpp"
#include "host/training/links/link_seeds.hpp"

namespace hopvec {
namespace {

void check_reach(std::int64_t seeds, std::span<const int> fanout) {
  std::int64_t reached = seeds;
  for (const int count : fanout) {
    require(reached <= std::numeric_limits<NodeId>::max() / (count + 1),
            "a batch of {} with this fan-out samples more than 2^31 - 1 nodes", seeds);
    reached *= count + 1;
  }
}

/// Draws the seeds' neighbourhoods, at home. Each hop lists the nodes of the one before it and then
/// their slots. While repeats are kept, every size is known in advance, and no gradient needs a
/// scatter.
class Sampled : public Batches {
 protected:
  Sampled(const TrainingSetup& setup, const NetworkSetup& network, PlacedGraph placed)
      : Batches(setup, placed.context, {&setup.data, 1}),
        context(setup.context),
        architecture(network.architecture),
        parameters(network.parameters),
        whole(std::move(placed)),
        split(can_split_rows(architecture) ? split_rows(setup) : nullptr),
        run_seed(setup.options.seed),
        steps(setup.links ? setup.links->end_step : seeds->per_epoch * setup.method.epochs),
        gathers_all(attends(architecture.encoder) || has_table(architecture.encoder)),
        present(home, seeds->nodes.size()) {
    const std::vector<int>& fanout = setup.method.sampling.fanout;
    check_reach(present.size(), fanout);
    for (const int count : fanout) {
      const std::int64_t rows = hops.empty() ? present.size() : hops.back().plan().cols();
      hops.emplace_back(home, whole.plan,
                        BlockShape{rows, count, !gathers_all && hops.size() + 1 == fanout.size()});
    }
    const AggregationPlan& outermost = hops.back().plan();
    nodes = Buffer<NodeId>(home, gathers_all ? outermost.cols() : outermost.rows());
    const Combine combine = std::get<AggregationEncoder>(architecture.encoder).combine;
    if ((combine == Combine::None && !gathers_all) || has_table(architecture.encoder)) return;
    own_features = Matrix<>(home, nodes.size(), architecture.inputs);
  }

  /// Given `places`, a neighbour is listed once, and the plans shrink to fit.
  void sample(std::uint64_t seed, const Step& step, Span<NodeId> places = {}) {
    std::int64_t rows = present.size();
    copy(home, seeds->nodes.view(), nodes.view().subspan(0, rows));
    for (std::uint32_t hop = 0; hop < hops.size(); ++hop) {
      if (!places.empty()) hops[hop].resize(rows);
      const bool inner = gathers_all || hop + 1 < hops.size();
      const std::int64_t slots = inner ? hops[hop].plan().cols() - rows : 0;
      hops[hop].sample(home, nodes.view().subspan(0, rows), nodes.view().subspan(rows, slots),
                       {seed, hop, step}, hop == 0 ? present.view() : Span<NodeId>{});
      if (inner && !places.empty()) hops[hop].merge_repeats(nodes.view(), places);
      if (inner) rows = hops[hop].plan().cols();
    }
    if (own_features.rows() == 0) return;
    gather_rows(home, whole.features, nodes.view().subspan(0, rows),
                own_features.view().row_block(0, rows));
  }

  std::unique_ptr<Network> stack_on(const ResidentInput& input, bool trained) {
    return make_resident_stack(context, architecture, parameters, input, trained);
  }

  Context context;
  const Architecture& architecture;
  Parameters& parameters;
  PlacedGraph whole;
  std::shared_ptr<SplitRows> split;  ///< For exact passes.
  std::uint64_t run_seed;
  std::int64_t steps;
  /// Attention transforms neighbours before it sums them, and learnt inputs have gradients, so the
  /// outermost hop's are listed too.
  bool gathers_all;
  Buffer<NodeId> present;          ///< i where seed i is a node, and otherwise kNoNode.
  std::vector<SampledBlock> hops;  ///< Outwards from the seeds, so the first layer reads the last.
  Buffer<NodeId> nodes;            ///< All that are listed, which start with every hop's rows.
  Matrix<> own_features;           ///< Of those, unless the layers read only neighbours.
};

/// Everything is on the device, so a step samples there and never waits. One of several ranks
/// samples the next batch while the gradients of this one travel.
class Resident final : public Sampled {
 public:
  Resident(const TrainingSetup& setup, const NetworkSetup& network)
      : Sampled(setup, network, place_on_device(network)), samples_ahead_(setup.job.ranks() > 1) {
    ResidentInput input{{}, whole.features, own_features.view(), 0, nodes.view()};
    for (const SampledBlock& hop : hops) input.plans.insert(input.plans.begin(), hop.plan());
    networks.push_back(stack_on(input, true));
    exact_ = exact_stack(network);
    // A GPU would have to wait for the host to learn each hop's size.
    if (home.device().kind != DeviceKind::Cpu) return;
    reserve_work_space(*networks.front());
    places_ = Buffer<NodeId>(home, std::vector(whole.plan.rows(), kNoNode));
  }

  std::int64_t draw(std::int64_t number) override {
    if (!samples_ahead_) return seeds->draw(number);
    if (sampled_ != number) prepare(number);
    return sampled_count_;
  }
  Batch queue(std::size_t graph, const Pass& pass) override {
    if (!samples_ahead_) sample(pass.seed, pass.step, places());
    return seeds->batch(graph, present.view(), seeds->values.view());
  }
  void prepare(std::int64_t next) override {
    if (!samples_ahead_ || next >= steps) return;
    sampled_count_ = seeds->draw(sampled_ = next);
    sample(run_seed, {static_cast<std::uint64_t>(next)}, places());
  }

  MatrixView<const float> infer(std::size_t /*graph*/) override { return exact_->forward({}); }
  HostMatrix<> embed() override { return exact_->embed(); }
  MatrixView<const float> embed_in_place() override { return exact_->embed_in_place(); }

 private:
  Span<NodeId> places() { return only_counts(home) ? Span<NodeId>{} : places_.view(); }

  std::unique_ptr<Network> exact_stack(NetworkSetup network) {
    network.split = split;
    const AggregationPlan plan = split ? plan_graph(context, network, false, true) : whole.plan;
    const StoredView own = std::visit(
        [&](auto all) -> StoredView { return network.own_rows().of(all); }, whole.features);
    return stack_on({.plans = std::vector(hops.size(), plan),
                     .features = own,
                     .own_features = own,
                     .split = split},
                    false);
  }

  /// By a pass at full size, after which no merged batch needs more.
  void reserve_work_space(Network& network) {
    const Pass pass{.training = true};
    zero(home, seeds->nodes.view());
    sample(pass.seed, pass.step);
    network.forward(pass);
    zero(home, network.output_gradient());
    network.backward(pass);
  }

  bool samples_ahead_;
  std::int64_t sampled_ = -1;
  std::int64_t sampled_count_ = 0;
  std::unique_ptr<Network> exact_;
  Buffer<NodeId> places_;  ///< Empty if repeats are kept.
};

/// The graph and the features stay on the host, which prepares and sends the next batch while the
/// device trains on this one. Unless it gathers all, it aggregates the outermost hop itself: that
/// reads no more than gathering those rows would, and sends one row in place of a fan-out of them.
class Streamed final : public Sampled {
 public:
  Streamed(const TrainingSetup& setup, const NetworkSetup& network)
      : Sampled(setup, network, place_on_host(network, setup.job)),
        aggregated_(home, gathers_all ? 0 : nodes.size(), architecture.inputs),
        present_(context, present.size()),
        nodes_(context, nodes.size()),
        shipment_(context),
        values_(mirror(seeds->values.view())),
        arrived_(mirror(aggregated_.view())) {
    shipment_.add(present.view(), present_.view());
    shipment_.add(nodes.view(), nodes_.view());
    ResidentInput input{
        .features = arrived_, .own_features = mirror(own_features.view()), .nodes = nodes_.view()};
    if (!gathers_all) input.plans.push_back(identity_plan(context, aggregated_.rows()));
    for (std::size_t hop = hops.size() - input.plans.size(); hop-- > 0;) {
      input.plans.push_back(hops[hop].mirror(context, shipment_));
    }
    networks.push_back(stack_on(input, true));
  }

  std::int64_t draw(std::int64_t number) override {
    if (sent_ != number) send(number);
    shipment_.deliver();
    return sent_count_;
  }
  Batch queue(std::size_t graph, const Pass& /*pass*/) override {
    if (hot_) hot_->add_terms(context, arrived_);
    return seeds->batch(graph, present_.view(), values_);
  }
  void prepare(std::int64_t next) override {
    if (next < steps) send(next);
  }
  /// Sums then round by how much there is to spare. A CPU has nowhere faster to keep rows.
  void use_spare_memory(double bytes) override {
    const ContextOptions& options = backend_of(context).options();
    if (gathers_all || options.deterministic || options.device.kind == DeviceKind::Cpu) return;
    const std::int64_t rows = HotRows::fitting(whole, hops.back(), bytes);
    if (rows > 0) hot_.emplace(context, whole, hops.back(), shipment_, rows);
  }

  MatrixView<const float> infer(std::size_t /*graph*/) override {
    outputs_ = {};
    outputs_ = in_blocks(hops.size());
    return outputs_.view();
  }
  MatrixView<const float> embed_in_place() override { return {}; }
  HostMatrix<> embed() override {
    return in_blocks(std::get<AggregationEncoder>(architecture.encoder).widths.size());
  }

 private:
  MatrixView<float> mirror(MatrixView<const float> source) {
    const MatrixView<float> target =
        mirrors_.emplace_back(context, source.rows, source.cols).view();
    shipment_.add(source, target);
    return target;
  }

  void send(std::int64_t number) {
    sent_count_ = seeds->draw(number);
    sample(run_seed, {static_cast<std::uint64_t>(number)});
    if (hot_) hot_->take_terms();
    if (!gathers_all) {
      std::visit([&](auto x) { aggregate(home, hops.back().plan(), x, aggregated_.view()); },
                 whole.features);
    }
    shipment_.send();
    sent_ = number;
  }

  HostMatrix<> in_blocks(std::size_t layers) {
    return infer_in_blocks(context, architecture, parameters, whole, layers, present_.size(),
                           split.get());
  }

  Matrix<> aggregated_;
  Buffer<NodeId> present_;
  Buffer<NodeId> nodes_;
  std::vector<Matrix<>> mirrors_;
  Shipment shipment_;
  MatrixView<const float> values_;
  MatrixView<float> arrived_;  ///< What the host aggregated.
  std::optional<HotRows> hot_;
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
