// The stages of an aggregation stack. Each is dropout on its input, then one layer.
#pragma once

#include <cstdint>
#include <memory>

#include "hopvec/graph.hpp"
#include "hopvec/ops/layer.hpp"
#include "host/model/network.hpp"
#include "host/model/parameters.hpp"

namespace hopvec {

struct StageSetup {
  AggregationPlan plan;
  LayerOptions layer;
  float dropout = 0;
  std::uint32_t number = 0;  ///< In the stack, which keeps its dropout apart from the others'.
  Parameter weights;
  Parameter bias;
  Parameter pool_weights;  ///< For Aggregator::MaxPool, like the next; otherwise empty.
  Parameter pool_bias;
};

class Stage {
 public:
  virtual ~Stage() = default;

  virtual void forward(Context& context, const Pass& pass) = 0;
  /// Uses `gradient` as work space. `input_gradient` is empty for the first stage.
  virtual void backward(Context& context, const Pass& pass, MatrixView<float> gradient,
                        MatrixView<float> input_gradient) = 0;
  [[nodiscard]] virtual MatrixView<const float> output() const = 0;
};

/// `input` is on the device, and must outlive the stage.
std::unique_ptr<Stage> make_dense_stage(Context& context, const StageSetup& setup,
                                        MatrixView<const float> input);

/// For a linear aggregator, as it multiplies by the weights before it aggregates.
std::unique_ptr<Stage> make_sparse_stage(Context& context, const StageSetup& setup,
                                         const Csr& input);

}  // namespace hopvec
