#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "host/model/encoders.hpp"
#include "host/training/batches/seeds.hpp"

namespace hopvec {

/// A batch source: seeds, and as much of the graph around them as the encoder reads. As it is, that
/// is the whole graph.
class Batches {
 public:
  /// With seeds in `at_home`, for the labels of each of these graphs. It has no network yet.
  Batches(const TrainingSetup& setup, Context at_home, std::span<const Dataset> graphs);
  virtual ~Batches() = default;

  /// Makes a step's batch ready. As Seeds::draw.
  virtual std::int64_t draw(std::int64_t number) { return seeds->draw(number); }
  /// Starts the step's work on the device, which may be replayed. The graph's network comes next.
  virtual Batch queue(std::size_t graph, const Pass& /*pass*/) {
    return seeds->batch(graph, seeds->nodes.view(), seeds->values.view());
  }
  /// It may prepare the next step while the device works on this one, or its gradients travel.
  virtual void prepare(std::int64_t /*next*/) {}
  /// As in Training.
  virtual void use_spare_memory(double /*bytes*/) {}

  /// These read every edge, and drop nothing out. The outputs are at home.
  virtual MatrixView<const float> infer(std::size_t graph) { return networks[graph]->forward({}); }
  [[nodiscard]] virtual HostMatrix<> embed() { return networks.front()->embed(); }
  /// The same on the device, or nothing if they are made on the host.
  [[nodiscard]] virtual MatrixView<const float> embed_in_place() {
    return networks.front()->embed_in_place();
  }

  /// `work`, replayed if the context and the networks allow it.
  [[nodiscard]] std::function<void()> recorded(Context& context, std::function<void()> work) const;

  Context
      home;  ///< Holds all that grows with the graph. It is the device, unless that is streamed.
  std::vector<PlacedLabels> labels;  ///< Of each graph, for a classifier.
  std::unique_ptr<Seeds> seeds;
  std::vector<std::unique_ptr<Network>> networks;  ///< For each graph; none for a lookup table.
};

/// For passes over the whole graph. Null unless there are several ranks, with rows for each.
std::shared_ptr<SplitRows> split_rows(const TrainingSetup& setup);

/// The whole graph, its subgraphs or sampled neighbourhoods, as the method says. The network's
/// architecture and parameters must outlive the batches.
std::unique_ptr<Batches> make_batches(const TrainingSetup& setup, const NetworkSetup& network);
std::unique_ptr<Batches> make_sampled_batches(const TrainingSetup& setup,
                                              const NetworkSetup& network);

}  // namespace hopvec
