#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/ops/step.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

enum class UpdateRule { Sgd, Adam };

struct OptimizerOptions {
  UpdateRule rule = UpdateRule::Adam;
  float learning_rate = 0.01F;
  float weight_decay = 0;  ///< Adds weight_decay * parameter to the gradient.
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
};

/// The update rule and its moments for one rows x cols matrix of parameters. Deterministic.
class Optimizer {
 public:
  HOPVEC_API Optimizer(Context& context, std::int64_t rows, std::int64_t cols,
                       const OptimizerOptions& options = {});

  /// Updates every parameter.
  HOPVEC_API void update(Context& context, MatrixView<float> parameters,
                         MatrixView<const float> gradient, const Step& step);

  /// Updates each listed row once, however often it is listed in this step, and zeroes that row of
  /// the gradient. Other rows and their moments are not touched; a row out of range is skipped.
  /// One step may take several calls, and each step needs a number of its own.
  HOPVEC_API void update_rows(Context& context, MatrixView<float> parameters,
                              MatrixView<float> gradient, Span<const NodeId> rows,
                              const Step& step);

 private:
  friend struct OptimizerAccess;

  OptimizerOptions options_;
  std::int64_t rows_;
  std::int64_t cols_;
  Matrix<> first_moment_;
  Matrix<> second_moment_;
  Buffer<std::uint32_t> row_stamps_;
};

}  // namespace hopvec
