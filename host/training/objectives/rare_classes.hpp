// The likeliest class is hardly ever a rare one. So a rare class's logit gets an offset, which is
// chosen for its F1 after training and becomes part of the last bias.
#pragma once

#include <cstdint>
#include <vector>

#include "host/training/objectives/class_scores.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// The classes with some training nodes, but under an eighth as many as the commonest class has, or
/// with Loss::Logistic as lack the class. There are none if the method, or a checkpoint that is
/// resumed, does not look for them.
struct RareClasses {
  std::vector<NodeId> classes;
  /// The first bias of each: its log odds. From 0, the weights would spend many epochs on learning
  /// that it is rare.
  std::vector<float> priors;
};
RareClasses rare_classes(const TrainingSetup& setup);

/// Keeps a rare node's own evidence, which an average over ordinary neighbours would hide, and
/// which dropout on a few dense features would often erase.
void fit_to_rare_classes(const Dataset& data, Architecture& architecture);

/// What to add to the logit of each of the `rare` classes. The first `validation_rows` of `known`
/// choose it, or all of them for a class that those have too few of.
std::vector<float> rare_offsets(const std::vector<NodeId>& rare, const LabelledLogits& known,
                                std::int64_t validation_rows);

}  // namespace hopvec
