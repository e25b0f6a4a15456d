#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>

#include "host/solver/solved_training.hpp"

namespace hopvec {

/// A table of signatures. Their distances are the similarity itself, so nothing is fitted.
class RoleTraining : public SolvedTraining {
 public:
  double end_epoch(int /*epoch*/) final {
    context.synchronize();
    return 0;
  }

 protected:
  /// Throws Error if the method's other parts do not go with RoleSimilarity, or on a negative
  /// weight.
  explicit RoleTraining(const TrainingSetup& setup);

  /// Throws Error unless each of `parts` gets a cosine and a sine. `which` says what they are.
  void require_room(std::int64_t parts, std::string_view which) const;
};

/// Part `part` of the columns. No part is wider than the one before it.
inline MatrixView<float> column_share(MatrixView<float> table, std::int64_t part,
                                      std::int64_t parts) {
  const std::int64_t width = table.cols / parts;
  const std::int64_t wider = table.cols % parts;
  return table.col_block(part * width + std::min(part, wider), width + (part < wider ? 1 : 0));
}

std::unique_ptr<Training> make_degree_training(const TrainingSetup& setup,
                                               const DegreeSignature& signature);
std::unique_ptr<Training> make_wavelet_training(const TrainingSetup& setup,
                                                const WaveletSignature& signature);

}  // namespace hopvec
