#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hopvec/ops/pair_loss.hpp"
#include "hopvec/ops/sample.hpp"
#include "host/training/training.hpp"

namespace hopvec {

struct PairBatch {
  Pairs pairs;             ///< Padded with kNoNode, and without negatives.
  std::int64_t count = 0;  ///< Of real pairs. A walk that ends early counts as a whole one.
};

/// A similarity as batches of pairs on the device. A batch stays where the last one was unless it
/// is longer, so that a step which reads it can be replayed.
class PairSource {
 public:
  explicit PairSource(NodeDistribution noise) : noise_(std::move(noise)) {}
  virtual ~PairSource() = default;

  /// What the pairs' negatives are drawn from.
  [[nodiscard]] const NodeDistribution& noise() const { return noise_; }
  [[nodiscard]] virtual std::int64_t batches_per_epoch() const = 0;
  /// Batches are numbered from 0, through all the epochs.
  virtual PairBatch batch(std::int64_t number) = 0;

 private:
  NodeDistribution noise_;
};

/// Each entry as a pair of its row and its column, in order.
PairList entries_of(CsrView rows);

std::unique_ptr<PairSource> make_pair_source(const TrainingSetup& setup);

}  // namespace hopvec
