#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "host/model/link_scorer.hpp"
#include "host/training/batches/seeds.hpp"
#include "kernels/common/link_steps.hpp"

namespace hopvec {

/// The links that a run of steps ranks.
struct LinkStretch {
  // These are the same for a whole training.
  LinkSpace space;
  NodeId relations = 0;
  kernels::LinkLayout layout;  ///< Of one rank's share of a step.
  int groups = 1;              ///< Of those links, each with its own share of the negatives.
  std::int64_t per_epoch = 1;
  std::int64_t per_pass = 1;  ///< The steps that take each link once.

  std::vector<Link> links = {};
  std::vector<float> weights = {};  ///< Empty if all are 1.
  std::int64_t end_step = 0;        ///< No step from there on is its own.

  [[nodiscard]] bool takes_all_candidates() const {
    return layout.negatives == space.nodes - first_candidate();
  }
  /// Typed links are ranked from both ends, so any node may be an answer.
  [[nodiscard]] NodeId first_candidate() const { return layout.typed ? 0 : space.left_nodes; }
};

/// Each pass deals the setup's links anew, and each step draws other negatives, evenly and without
/// repeats. The ranks share those, and take their own parts of the links.
std::unique_ptr<Seeds> make_link_seeds(const TrainingSetup& setup, Context& home);

}  // namespace hopvec
