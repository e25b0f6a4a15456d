#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "hopvec/buffer.hpp"
#include "hopvec/dataset.hpp"

namespace hopvec {

/// Throws Error unless some nodes, or subgraphs, are for training, and each in the split is in one
/// part and, without `multi_label`, has one label, and the labels repeat.
void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label);

inline constexpr std::int64_t kFewestOfAClass = 2;

/// Throws Error about `what` if there are over a dozen classes, with under `fewest` labels each on
/// average. Those are measurements or names.
void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest = kFewestOfAClass);

enum Part { kTrain, kValidation, kTest, kParts };

/// A graph's labels and its split, in a context's memory.
struct PlacedLabels {
  PlacedLabels(Context& context, const Dataset& data, bool multi_label);

  /// Each row's class as the bits of a float, or with `multi_label` a 0 or a 1 for every class.
  Matrix<> words;
  std::array<Buffer<NodeId>, kParts> rows;
};

}  // namespace hopvec
