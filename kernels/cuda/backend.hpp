#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "kernels/backend.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/cuda/tuning.hpp"

namespace hopvec::kernels {

namespace cuda {
class Blas;
class PinnedRing;
}  // namespace cuda

/// Every operation opens a cuda::DeviceScope, and queues all its work on stream_.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const ContextOptions& options);
  ~CudaBackend() override;

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::int64_t hot_columns() const override;
  void copy(MatrixView<const std::byte> from, MatrixView<std::byte> to) override;
  void copy_aside(MatrixView<const std::byte> from, MatrixView<std::byte> to) override;
  void read_rows(MatrixView<const std::byte> from, const TakeRows& take) override;
  void zero(MatrixView<std::byte> target) override;
  void synchronize() override;
  std::function<void()> replayable(std::function<void()> step) override;
  [[nodiscard]] bool is_recording() const override;
  void take_handles(Backend& other) override;
  [[nodiscard]] std::shared_ptr<Backend> sibling() const override;
  void begin_range(const char* name) override;
  void end_range() override;
  [[nodiscard]] std::vector<TuningChoice> tuning_choices() const override;
  void tune(std::string_view name, int value) override;

  [[nodiscard]] std::vector<GatherChoice> gather_choices(const AggregateArgs& args) const override;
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
  void advance(std::uint64_t* counter) override;

  void activate_change(const ActivateChangeArgs& args) override;
  void longest_row(const LongestRowArgs& args) override;
  void scatter_add(const ScatterAddArgs& args) override;
  void add_rows(const AddRowsArgs& args) override;
  void log_ratio(const LogRatioArgs& args) override;
  void waves(const WavesArgs& args) override;
  void shuffle(const ShuffleArgs& args) override;

 private:
  class Replay;

  void* try_allocate(std::size_t bytes) override;
  void deallocate(void* memory) noexcept override;
  void move_to(void* stream) override;

  int device_;
  cuda::DeviceLimits limits_;
  cuda::Tuning tuning_;
  cuda::Owned<cudaStream_t> own_stream_;
  cudaStream_t stream_ = nullptr;
  cuda::Owned<cudaStream_t> copy_stream_;  ///< The first copy_aside makes it.
  std::unique_ptr<cuda::Blas> blas_;       ///< Slow to make, so the first product makes it.
  std::unique_ptr<cuda::PinnedRing> ring_;
};

}  // namespace hopvec::kernels
