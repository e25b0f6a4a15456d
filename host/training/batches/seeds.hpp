// What each step is about: some nodes, and what the objective should make of them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "hopvec/ops/pair_loss.hpp"
#include "host/training/batches/labels.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// This process's share of a step, on the device, as rows of the encoder's outputs. kNoNode pads
/// it.
struct Batch {
  Pairs pairs = {};
  Span<const NodeId> labelled = {};
  MatrixView<const float> labels = {};  ///< As PlacedLabels::words, for each row of the outputs.
  float weight = 1;                     ///< Of this process's gradient, in the sum of all.
  std::size_t graph = 0;                ///< Which of the source's graphs it is on.
  Span<const NodeId> links = {};  ///< As kernels::LinkLayout, with `pairs.values` their weights.
};

/// Lists nodes in the context that holds the graph, which is its home. As it is, it lists none, and
/// an epoch is one step.
class Seeds {
 public:
  virtual ~Seeds() = default;

  /// Fills `nodes` and `values` for a step, and returns the pairs or labels that all the processes
  /// have in it. Steps are numbered from 0, through all the epochs.
  virtual std::int64_t draw(std::int64_t /*number*/) { return 1; }
  /// Queues what is left to do on the device, which may be replayed. `rows` are those of the
  /// outputs for `nodes`, and `on_device` has the `values`.
  virtual Batch batch(std::size_t /*graph*/, Span<const NodeId> /*rows*/,
                      MatrixView<const float> /*on_device*/) {
    return {};
  }

  std::int64_t per_epoch = 1;
  std::size_t graphs = 1;  ///< Steps take turns on this many.
  Buffer<NodeId> nodes;    ///< Both stay where they are, unless `nodes` grows.
  Matrix<> values;
};

/// Deals items into batches of at most `most`, evened out so that the last is nearly full.
class Deal {
 public:
  /// The items are at home, and must outlive it. With `anew`, each epoch shuffles them.
  Deal(const TrainingSetup& setup, Context home, Span<const NodeId> items, std::int64_t most,
       bool anew, NodeId padding);

  /// Writes the step's items, or if it is sampled this process's share of them, and then padding.
  /// Returns the size of the whole batch.
  std::int64_t take(std::int64_t number, Span<NodeId> out);

  const std::int64_t batches;
  const std::int64_t size;
  const std::int64_t room;  ///< What take() writes.

 private:
  Context home_;
  const Job& job_;
  std::uint64_t seed_;
  bool shared_;
  bool anew_;
  Span<const NodeId> items_;
  Buffer<NodeId> order_;
  Buffer<NodeId> padding_;
  std::int64_t dealt_epoch_ = -1;
};

/// Each entry as a pair of its row and its column, in order.
PairList entries_of(CsrView rows);

/// For the method's similarity. `labels` are those of each graph, and must outlive the seeds.
std::unique_ptr<Seeds> make_seeds(const TrainingSetup& setup, Context& home,
                                  std::span<const PlacedLabels> labels);
/// For walks, edges or a custom similarity.
std::unique_ptr<Seeds> make_pair_seeds(const TrainingSetup& setup, Context& home);

}  // namespace hopvec
