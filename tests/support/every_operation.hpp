#pragma once

#include <vector>

#include "hopvec/hopvec.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {

/// A step that calls each public operation, forward and backward, and changes its own inputs.
class EveryOperation {
 public:
  static constexpr int kNodes = 24;

  /// The plans are of kNodes x kNodes, on the context's device.
  EveryOperation(const Context& context, const AggregationPlan& sums, const WalkPlan& walks);

  void step();
  /// Everything that the steps have changed.
  std::vector<float> state();

  /// Has a hub, so that aggregation needs work space.
  static Csr graph();

 private:
  static constexpr int kWidth = 8;

  Matrix<> random(std::int64_t rows, std::uint32_t seed) {
    return {context_, random_matrix(rows, kWidth, seed).view()};
  }
  void step_attention();
  void step_layers();
  void step_pairs();

  Context context_;
  AggregationPlan sums_;
  WalkPlan walk_plan_;
  AggregationPlan maxima_{context_, graph().view(), {Reduce::Max}};
  NodeDistribution noise_{context_, std::vector<float>(kNodes, 1)};
  std::vector<Layer> layers_;
  Optimizer dense_optimizer_{context_, kWidth, kWidth};
  Optimizer row_optimizer_{context_, kNodes, kWidth};

  Matrix<> x_ = random(kNodes, 1);
  Matrix<> y_ = random(kNodes, 2);
  Matrix<> table_ = random(kNodes, 3);
  Matrix<> gradient_ = random(kNodes, 4);
  Matrix<> weights_ = random(kWidth, 5);
  Matrix<> weights_gradient_ = random(kWidth, 6);
  Matrix<Bf16> halves_{context_, kNodes, kWidth};
  Matrix<std::int32_t> argmax_{context_, kNodes, kWidth};
  Matrix<NodeId> walks_{context_, kNodes, 4};
  Buffer<NodeId> drawn_{context_, kNodes};
  Buffer<NodeId> rows_{context_, std::vector<NodeId>{0, 5, 9}};
  Buffer<std::int32_t> labels_{context_, std::vector<std::int32_t>(kNodes, 2)};
  Buffer<float> dots_{context_, std::ssize(graph().indices)};
  Buffer<double> totals_{context_, std::vector<double>(kTotalCount)};
  Buffer<std::uint64_t> counter_{context_, std::vector<std::uint64_t>{0}};
  Step step_{0, counter_.view()};
};

}  // namespace hopvec::test
