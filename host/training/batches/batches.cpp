#include "host/training/batches/batches.hpp"

#include <numeric>
#include <utility>

#include "host/model/readout.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/training/method_rules.hpp"
#include "kernels/common/shuffle.hpp"

namespace hopvec {
namespace {

/// The training subgraphs are dealt into batches once. Each other part of the split is one more.
std::vector<Dataset> deal_subgraphs(const TrainingSetup& setup, int batch_size) {
  const Dataset& data = setup.data;
  const bool regresses = setup.method.loss == Loss::Squared;
  const Csr no_labels;
  std::vector<Dataset> graphs;
  const auto add = [&](std::vector<NodeId> Split::*part, std::span<const NodeId> chosen) {
    if (chosen.empty()) return;
    graphs.push_back(batch_of(data.graph, data.features, data.subgraphs,
                              regresses ? no_labels : data.labels, chosen));
    if (regresses) {
      for (const NodeId row : chosen) graphs.back().targets.push_back(data.targets[row]);
    }
    std::vector<NodeId>& rows = graphs.back().split.*part;
    rows.resize(chosen.size());
    std::iota(rows.begin(), rows.end(), 0);
  };
  std::vector<NodeId> order = data.split.train;
  kernels::shuffle_in_place(std::span(order),
                            kernels::philox_key(setup.options.seed, kernels::Purpose::Shuffle));
  const std::int64_t count = std::ssize(order);
  const std::int64_t batches = kernels::ceil_div(count, batch_size);
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    add(&Split::train,
        {order.begin() + batch * count / batches, order.begin() + (batch + 1) * count / batches});
  }
  add(&Split::validation, data.split.validation);
  add(&Split::test, data.split.test);
  return graphs;
}

class Subgraphs final : public Batches {
 public:
  Subgraphs(const TrainingSetup& setup, const NetworkSetup& network,
            const std::vector<Dataset>& graphs)
      : Batches(setup, setup.context, graphs),
        architecture_(network.architecture),
        parameters_(network.parameters),
        whole_{setup.data.graph, setup.data.features} {
    for (const Dataset& data : graphs) {
      networks.push_back(make_network(
          {home, architecture_, parameters_, data.graph, data.features, &data.subgraphs}));
    }
  }

  HostMatrix<> embed() override {
    return Access::wrap<Model>(parameters_.model(home, architecture_))
        .embed(home, whole_.graph, whole_.features);
  }
  MatrixView<const float> embed_in_place() override { return {}; }

 private:
  const Architecture& architecture_;
  Parameters& parameters_;
  Dataset whole_;
};

}  // namespace

Batches::Batches(const TrainingSetup& setup, Context at_home, std::span<const Dataset> graphs)
    : home(std::move(at_home)) {
  if (setup.method.decoder == Decoder::Classifier) {
    const Loss loss = setup.method.loss;
    const bool of_subgraphs =
        std::holds_alternative<SubgraphLabelSimilarity>(setup.method.similarity);
    const TargetScale scale =
        loss == Loss::Squared ? checked_target_scale(setup.data, of_subgraphs) : TargetScale{};
    for (const Dataset& data : graphs) labels.emplace_back(home, data, loss, scale);
  }
  seeds = make_seeds(setup, home, labels);
}

std::function<void()> Batches::recorded(Context& context, std::function<void()> work) const {
  const bool waits = !networks.empty() && networks.front()->waits();
  return waits ? std::move(work) : backend_of(context).replayable(std::move(work));
}

std::shared_ptr<SplitRows> split_rows(const TrainingSetup& setup) {
  // Asking for its rows would fetch a graph that lies on the device.
  return setup.job.ranks() == 1 ? nullptr : SplitRows::of(setup.job, setup.data.graph.incoming());
}

std::unique_ptr<Batches> make_batches(const TrainingSetup& setup, const NetworkSetup& network) {
  if (is_sampled(setup.method)) return make_sampled_batches(setup, network);
  if (const auto* subgraphs = std::get_if<SubgraphLabelSimilarity>(&setup.method.similarity)) {
    return std::make_unique<Subgraphs>(setup, network,
                                       deal_subgraphs(setup, subgraphs->batch_size));
  }
  auto whole = std::make_unique<Batches>(setup, setup.context, std::span(&setup.data, 1));
  NetworkSetup shared = network;
  if (can_split_rows(network.architecture)) shared.split = split_rows(setup);
  whole->networks.push_back(make_network(shared));
  return whole;
}

}  // namespace hopvec
