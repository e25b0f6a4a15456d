#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "hopvec/buffer.hpp"
#include "host/model/model_data.hpp"

namespace hopvec {

/// Throws Error unless some nodes, or subgraphs, are for training, and each in the split is in one
/// part and, without `multi_label`, has one label, and the labels repeat.
void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label);

/// Of the training part. Throws Error unless the split is as above, with finite targets that vary.
TargetScale checked_target_scale(const Dataset& data, bool of_subgraphs);

inline constexpr std::int64_t kFewestOfAClass = 2;

/// Throws Error about `what` if there are over a dozen classes, with under `fewest` labels each on
/// average. Those are measurements or names.
void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest = kFewestOfAClass);

enum Part { kTrain, kValidation, kTest, kParts };

/// A graph's labels and its split, in a context's memory.
struct PlacedLabels {
  PlacedLabels(Context& context, const Dataset& data, Loss loss, const TargetScale& scale = {});

  /// Each row's class as the bits of a float. With Loss::Logistic, a 0 or a 1 for every class, and
  /// with Loss::Squared its scaled target.
  Matrix<> words;
  std::array<Buffer<NodeId>, kParts> rows;
};

}  // namespace hopvec
