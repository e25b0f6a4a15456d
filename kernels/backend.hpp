// The one seam between the host library and a device: memory, and coarse operations. The host has
// validated every argument, and makes no call whose result is empty. Each Args struct is in the
// file of kernels/common that is named after its operation.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/context.hpp"
#include "hopvec/error.hpp"
#include "hopvec/ops/tune.hpp"
#include "hopvec/view.hpp"
#include "kernels/common/gather_choice.hpp"

namespace hopvec::kernels {

struct ActivateArgs;
struct ActivateBackwardArgs;
struct ActivateChangeArgs;
struct AddRowsArgs;
struct AggregateArgs;
struct AttentionArgs;
struct AttentionBackwardArgs;
struct BucketArgs;
struct CharacteristicArgs;
struct ConvertArgs;
struct CrossEntropyArgs;
struct DrawNodesArgs;
struct DropoutArgs;
struct EdgeDotArgs;
struct FillUniformArgs;
struct FusedLayerArgs;
struct FusedLayerShape;
struct GatherRowsArgs;
struct LogRatioArgs;
struct LongestRowArgs;
struct MatmulArgs;
struct MaxBackwardArgs;
struct MeasureChangesArgs;
struct MergeChangesArgs;
struct OptimizerArgs;
struct PairLossArgs;
struct PlanStepArgs;
struct RankArgs;
struct SampleNeighborsArgs;
struct ScaledSumArgs;
struct ScatterAddArgs;
struct ShuffleArgs;
struct SkipGramArgs;
struct SoftmaxArgs;
struct SortRowsArgs;
struct TopKArgs;
struct WalkArgs;
struct WavesArgs;
struct WindowPairsArgs;

enum class Fusion {
  Impossible,
  Possible,
  AfterGather,  ///< Possible, but it pays only for what follows the gather.
  Worthwhile
};

/// A launch choice that a sweep may vary without changing what an operation computes.
struct TuningChoice {
  std::string name;  ///< Starts with the operation's name.
  int value = 0;
  std::vector<int> candidates;
};

/// When the host times the ways to run a gather, and what that has chosen.
struct Timing {
  enum When {
    Never,
    OnceRepaid,  ///< A large one over a reused topology, when it has been called often.
    AtOnce,      ///< The same at its first call, since many will follow.
    Always
  };
  When when = Never;
  std::vector<TunedGather> made = {};
};

using TakeRows = std::function<void(MatrixView<const std::byte> block)>;

class Backend {
 public:
  explicit Backend(const ContextOptions& options) : options_(options) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] const ContextOptions& options() const { return options_; }
  [[nodiscard]] MemoryUsage memory() const { return {bytes_, peak_bytes_, allocations_}; }
  [[nodiscard]] virtual std::string description() const = 0;
  /// How many of a matrix's most-read columns a gather can keep in the cache, if they are marked.
  [[nodiscard]] virtual std::int64_t hot_columns() const { return 0; }

  /// Aligned to 64 bytes at least. Throws OutOfMemory.
  void* allocate(std::size_t bytes);
  /// From any thread, because a plan may be shared among them.
  void release(void* memory, std::size_t bytes) noexcept;

  /// Uninitialised work space for one operation, valid until the next call. It only grows, so a
  /// repeated operation allocates nothing. ScratchLayout cuts it into arrays.
  std::byte* scratch(std::size_t bytes) {
    if (bytes > scratch_.bytes) grow(scratch_, bytes);
    return scratch_.memory;
  }
  /// The same for the host, whose arrays in it outlast the operations that use scratch().
  std::byte* staging(std::size_t bytes) {
    if (bytes > staging_.bytes) grow(staging_, bytes);
    return staging_.memory;
  }
  /// Gives both back. The destructor of the class that defines deallocate must call it.
  void release_scratch() noexcept;

  /// Either side may be on the host, and the copy is then complete on return.
  virtual void copy(MatrixView<const std::byte> from, MatrixView<std::byte> to) = 0;
  /// A copy to or from the host that runs beside the queued operations, none of which may write
  /// `from` or use `to`. It is complete on return.
  virtual void copy_aside(MatrixView<const std::byte> from, MatrixView<std::byte> to) {
    copy(from, to);
  }
  /// Gives `take` the rows of a packed matrix in order, in packed blocks in host memory. A block
  /// lasts for that call, which must not use the back end. The host's own memory is not copied.
  virtual void read_rows(MatrixView<const std::byte> from, const TakeRows& take);
  virtual void zero(MatrixView<std::byte> target) = 0;
  virtual void synchronize() = 0;
  /// As in Context. A step that is being recorded does not change it.
  [[nodiscard]] void* stream() const { return given_stream_; }
  void set_stream(void* stream) {
    move_to(stream);
    options_.stream = given_stream_ = stream;
  }

  /// Returns a function with the effect of `step`, which must queue the same operations on the same
  /// memory on every call, and never wait. CUDA runs it once, then replays it as a graph.
  virtual std::function<void()> replayable(std::function<void()> step) { return step; }
  /// Whether operations are being recorded and not run, by that or by the stream's owner.
  [[nodiscard]] virtual bool is_recording() const { return false; }
  /// Takes from an idle back end the library handles that this one lacks. A capture can make none.
  virtual void take_handles(Backend& /*other*/) {}
  /// A new back end on the same device, for another thread. Null if this one's copies are safe
  /// there.
  [[nodiscard]] virtual std::shared_ptr<Backend> sibling() const { return nullptr; }
  /// Opens and closes a named range on a profiler's time line.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}
  [[nodiscard]] virtual std::vector<TuningChoice> tuning_choices() const { return {}; }
  virtual void tune(std::string_view name, int /*value*/) {
    throw Error("this back end has no tuning choice named " + std::string(name));
  }

  [[nodiscard]] Timing& timing() { return timing_; }
  /// At most four ways that are worth timing, with the default first.
  [[nodiscard]] virtual std::vector<GatherChoice> gather_choices(
      const AggregateArgs& /*args*/) const {
    return {};
  }

  virtual void aggregate(const AggregateArgs& args) = 0;
  virtual void max_backward(const MaxBackwardArgs& args) = 0;
  virtual void edge_dot(const EdgeDotArgs& args) = 0;
  [[nodiscard]] virtual Fusion fusion(const FusedLayerShape& shape) const = 0;
  virtual void fused_layer(const FusedLayerArgs& args) = 0;
  virtual void attention(const AttentionArgs& args) = 0;
  virtual void attention_backward(const AttentionBackwardArgs& args) = 0;

  virtual void plan_step(const PlanStepArgs& args) = 0;
  virtual void sort_rows(const SortRowsArgs& args) = 0;

  virtual void random_walks(const WalkArgs& args) = 0;
  virtual void window_pairs(const WindowPairsArgs& args) = 0;
  virtual void draw_nodes(const DrawNodesArgs& args) = 0;
  virtual void sample_neighbors(const SampleNeighborsArgs& args) = 0;
  virtual void pair_loss(const PairLossArgs& args) = 0;
  virtual void candidate_softmax(const SoftmaxArgs& args) = 0;
  virtual void top_k(const TopKArgs& args) = 0;
  virtual void rank_targets(const RankArgs& args) = 0;
  virtual void skipgram(const SkipGramArgs& args) = 0;
  virtual void skipgram_bucket(const BucketArgs& args) = 0;
  virtual void measure_changes(const MeasureChangesArgs& args) = 0;
  virtual void merge_changes(const MergeChangesArgs& args) = 0;

  virtual void matmul(const MatmulArgs& args) = 0;
  virtual void activate(const ActivateArgs& args) = 0;
  virtual void activate_backward(const ActivateBackwardArgs& args) = 0;
  virtual void dropout(const DropoutArgs& args) = 0;
  virtual void fill_uniform(const FillUniformArgs& args) = 0;
  virtual void scaled_sum(const ScaledSumArgs& args) = 0;
  virtual void gather_rows(const GatherRowsArgs& args) = 0;
  virtual void convert(const ConvertArgs& args) = 0;
  virtual void characteristic(const CharacteristicArgs& args) = 0;
  virtual void cross_entropy(const CrossEntropyArgs& args) = 0;
  virtual void optimize(const OptimizerArgs& args) = 0;
  virtual void advance(std::uint64_t* counter) = 0;

  virtual void activate_change(const ActivateChangeArgs& args) = 0;
  virtual void longest_row(const LongestRowArgs& args) = 0;
  virtual void scatter_add(const ScatterAddArgs& args) = 0;
  virtual void add_rows(const AddRowsArgs& args) = 0;
  virtual void log_ratio(const LogRatioArgs& args) = 0;
  virtual void waves(const WavesArgs& args) = 0;
  virtual void shuffle(const ShuffleArgs& args) = 0;

 protected:
  /// Null if the device has no room.
  virtual void* try_allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* memory) noexcept = 0;
  virtual void move_to(void* /*stream*/) {
    throw Error("a stream was given, but the device is the CPU");
  }

  std::atomic<void*> given_stream_ = nullptr;  ///< Any thread may release memory.
  std::uint64_t generation_ = 0;               ///< Advances when recorded steps go stale.

 private:
  struct Allocation {
    std::byte* memory = nullptr;
    std::size_t bytes = 0;
  };

  void grow(Allocation& block, std::size_t bytes);
  void discard(Allocation& block) noexcept;

  ContextOptions options_;
  Timing timing_;
  std::atomic<std::size_t> bytes_ = 0;
  std::size_t peak_bytes_ = 0;
  std::size_t allocations_ = 0;
  Allocation scratch_;
  Allocation staging_;
  std::vector<Allocation> outgrown_;
};

}  // namespace hopvec::kernels
