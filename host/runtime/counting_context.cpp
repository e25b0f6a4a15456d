#include "host/runtime/counting_context.hpp"

#include <sys/mman.h>

#include <map>
#include <memory>

#include "host/runtime/context_access.hpp"

namespace hopvec {
namespace {

using namespace kernels;

ContextOptions without_limit(ContextOptions options) {
  options.memory_limit = 0;
  options.allocator = {};
  return options;
}

class CountingBackend final : public Backend {
 public:
  explicit CountingBackend(const Backend& real)
      : Backend(without_limit(real.options())), real_(real) {}
  ~CountingBackend() override { release_scratch(); }

  [[nodiscard]] std::string description() const override { return real_.description(); }
  [[nodiscard]] std::int64_t hot_columns() const override { return real_.hot_columns(); }
  [[nodiscard]] Fusion fusion(const FusedLayerShape& shape) const override {
    return real_.fusion(shape);
  }

  void copy(MatrixView<const std::byte> /*from*/, MatrixView<std::byte> /*to*/) override {}
  void zero(MatrixView<std::byte> /*target*/) override {}
  void synchronize() override {}
  void advance(std::uint64_t* /*counter*/) override {}
  void aggregate(const AggregateArgs& /*args*/) override {}
  void max_backward(const MaxBackwardArgs& /*args*/) override {}
  void edge_dot(const EdgeDotArgs& /*args*/) override {}
  void fused_layer(const FusedLayerArgs& /*args*/) override {}
  void attention(const AttentionArgs& /*args*/) override {}
  void attention_backward(const AttentionBackwardArgs& /*args*/) override {}
  void plan_step(const PlanStepArgs& /*args*/) override {}
  void sort_rows(const SortRowsArgs& /*args*/) override {}
  void random_walks(const WalkArgs& /*args*/) override {}
  void window_pairs(const WindowPairsArgs& /*args*/) override {}
  void draw_nodes(const DrawNodesArgs& /*args*/) override {}
  void sample_neighbors(const SampleNeighborsArgs& /*args*/) override {}
  void pair_loss(const PairLossArgs& /*args*/) override {}
  void candidate_softmax(const SoftmaxArgs& /*args*/) override {}
  void top_k(const TopKArgs& /*args*/) override {}
  void rank_targets(const RankArgs& /*args*/) override {}
  void skipgram(const SkipGramArgs& /*args*/) override {}
  void skipgram_bucket(const BucketArgs& /*args*/) override {}
  void measure_changes(const MeasureChangesArgs& /*args*/) override {}
  void merge_changes(const MergeChangesArgs& /*args*/) override {}
  void matmul(const MatmulArgs& /*args*/) override {}
  void activate(const ActivateArgs& /*args*/) override {}
  void activate_backward(const ActivateBackwardArgs& /*args*/) override {}
  void dropout(const DropoutArgs& /*args*/) override {}
  void fill_uniform(const FillUniformArgs& /*args*/) override {}
  void scaled_sum(const ScaledSumArgs& /*args*/) override {}
  void gather_rows(const GatherRowsArgs& /*args*/) override {}
  void convert(const ConvertArgs& /*args*/) override {}
  void characteristic(const CharacteristicArgs& /*args*/) override {}
  void cross_entropy(const CrossEntropyArgs& /*args*/) override {}
  void optimize(const OptimizerArgs& /*args*/) override {}
  void activate_change(const ActivateChangeArgs& /*args*/) override {}
  void longest_row(const LongestRowArgs& /*args*/) override {}
  void scatter_add(const ScatterAddArgs& /*args*/) override {}
  void add_rows(const AddRowsArgs& /*args*/) override {}
  void log_ratio(const LogRatioArgs& /*args*/) override {}
  void waves(const WavesArgs& /*args*/) override {}
  void shuffle(const ShuffleArgs& /*args*/) override {}

 private:
  // Operations check that their arguments do not overlap, so the addresses must be real ones.
  void* try_allocate(std::size_t bytes) override {
    void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    sizes_[memory] = bytes;
    return memory;
  }
  void deallocate(void* memory) noexcept override {
    munmap(memory, sizes_.extract(memory).mapped());
  }

  const Backend& real_;
  std::map<void*, std::size_t> sizes_;
};

}  // namespace

Context counting_context(const Context& real) {
  return ContextAccess::wrap(std::make_shared<CountingBackend>(backend_of(real)));
}

bool only_counts(const Context& context) {
  return dynamic_cast<const CountingBackend*>(&backend_of(context)) != nullptr;
}

}  // namespace hopvec
