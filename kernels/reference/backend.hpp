#pragma once

#include <string>

#include "kernels/common/host_backend.hpp"

namespace hopvec::kernels {

/// The oracle for tests, benchmarks and `hopvec check`: serial, plain, and accumulating in double.
class ReferenceBackend : public HostBackend {
 public:
  using HostBackend::HostBackend;

  [[nodiscard]] std::string description() const override { return "reference"; }

  void aggregate(const AggregateArgs& args) override;
  void max_backward(const MaxBackwardArgs& args) override;
  void edge_dot(const EdgeDotArgs& args) override;
  [[nodiscard]] Fusion fusion(const FusedLayerShape& shape) const override;
  void fused_layer(const FusedLayerArgs& args) override;
  void attention(const AttentionArgs& args) override;
  void attention_backward(const AttentionBackwardArgs& args) override;

  void plan_step(const PlanStepArgs& args) override;
  void sort_rows(const SortRowsArgs& args) override;

  void random_walks(const WalkArgs& args) override;
  void window_pairs(const WindowPairsArgs& args) override;
  void draw_nodes(const DrawNodesArgs& args) override;
  void sample_neighbors(const SampleNeighborsArgs& args) override;
  void pair_loss(const PairLossArgs& args) override;
  void candidate_softmax(const SoftmaxArgs& args) override;
  void top_k(const TopKArgs& args) override;
  void rank_targets(const RankArgs& args) override;
  void skipgram(const SkipGramArgs& args) override;
  void skipgram_bucket(const BucketArgs& args) override;
  void measure_changes(const MeasureChangesArgs& args) override;
  void merge_changes(const MergeChangesArgs& args) override;

  void matmul(const MatmulArgs& args) override;
  void activate(const ActivateArgs& args) override;
  void activate_backward(const ActivateBackwardArgs& args) override;
  void dropout(const DropoutArgs& args) override;
  void fill_uniform(const FillUniformArgs& args) override;
  void scaled_sum(const ScaledSumArgs& args) override;
  void gather_rows(const GatherRowsArgs& args) override;
  void convert(const ConvertArgs& args) override;
  void characteristic(const CharacteristicArgs& args) override;
  void cross_entropy(const CrossEntropyArgs& args) override;
  void optimize(const OptimizerArgs& args) override;

  void activate_change(const ActivateChangeArgs& args) override;
  void longest_row(const LongestRowArgs& args) override;
  void scatter_add(const ScatterAddArgs& args) override;
  void add_rows(const AddRowsArgs& args) override;
  void log_ratio(const LogRatioArgs& args) override;
  void waves(const WavesArgs& args) override;
};

}  // namespace hopvec::kernels
