#include "host/training/skipgram/partition_plan.hpp"

#include <algorithm>

#include "host/runtime/free_memory.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/runtime/refusal.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/walk_tables.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "kernels/common/skipgram.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

/// A step moves a whole table for each part, so more would spend nearly all the time copying.
constexpr int kMostParts = 256;
/// Covers the padding between the arrays of a work space, and a few totals.
constexpr double kSlackBytes = 4096;

struct Sizes {
  const TrainingSetup& setup;
  WalkSimilarity walks = std::get<WalkSimilarity>(setup.method.similarity);
  ContextOptions options = backend_of(setup.context).options();
  bool on_cpu = options.device.kind == DeviceKind::Cpu;
  double nodes = setup.data.graph.nodes();
  double row_bytes = 4.0 * std::get<LookupEncoder>(setup.method.encoder).dimensions;
  double window = window_of(walks);
};

/// The work space of the tiles that skipgram_update has in flight.
double tile_bytes(const Sizes& sizes, int negatives) {
  constexpr int kMostWarps = 4096;
  const double rows =
      2 * (kernels::kTilePositions + sizes.window) + kernels::kDrawsPerNegative * negatives + 4;
  const auto in_flight = [&](double most) { return std::min(sizes.nodes / 32 + 1, most); };
  if (!sizes.on_cpu) {
    const double steps = sizes.options.deterministic ? 1.25 * sizes.row_bytes + 64 : 0;
    return in_flight(kMostWarps) * rows * (48 + steps);
  }
  const double tiles = sizes.options.deterministic
                           ? in_flight(kernels::kHostRoundWalks)
                           : 2 * in_flight(host_threads(sizes.setup.context));
  return tiles * (2 * kernels::kTilePositions * sizes.row_bytes + 80 * rows + 2048);
}

/// What the tensor-core kernel needs in their place: a second count for each node, a length for
/// each walk, and a row of zeros and some totals for each block.
double piece_bytes(const Sizes& sizes, double batch) {
  constexpr int kMostBlocks = 512;
  if (sizes.on_cpu) return 0;
  return 4 * (sizes.nodes + batch) + std::min<double>(sizes.nodes / 100 + 1, kMostBlocks) * 1104;
}

/// Beyond the graph, which is loaded already.
double host_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  const Sizes sizes{setup};
  const double table = sizes.nodes * sizes.row_bytes;
  const double tokens = static_cast<double>(pool_walks(setup)) * sizes.walks.walk_length;
  const double pairs = tokens * (sizes.window + 1) / plan.count();
  const int results = setup.job.rank() > 0 ? 0 : std::min(plan.ranks, 2);
  return (plan.parts > 1 ? 2 * table / plan.ranks : 0) + results * table + 8 * sizes.nodes +
         walk_plan_bytes(setup.data.graph, sizes.walks.bias).peak + 4 * tokens + 24 * pairs +
         (sizes.on_cpu ? device_bytes(setup, plan) : 0);
}

int fewest_parts(const TrainingSetup& setup, double room) {
  const int most = std::clamp(setup.data.graph.nodes() / setup.job.ranks(), 1, kMostParts);
  for (int parts = 1; parts <= most; ++parts) {
    if (device_bytes(setup, plan_with(setup, parts)) <= room) return parts;
  }
  const PartitionPlan finest = plan_with(setup, most);
  const double least = device_bytes(setup, finest);
  const double whole = whole_table_bytes(setup);
  throw Refusal(
      fmt::format("this job needs {} on {} with whole tables, or at least {} in {} partitions, "
                  "but the memory limit leaves {}",
                  shown_bytes(whole), to_string(setup.context.device()), shown_bytes(least),
                  finest.count(), shown_bytes(room)),
      setup.job.ranks() == 1 ? std::min(whole, least) : least);
}

}  // namespace

double whole_table_bytes(const TrainingSetup& setup) {
  constexpr double kNoiseAndCensusBytes = 12;
  const Sizes sizes{setup};
  const Graph& graph = setup.data.graph;
  const auto batch =
      static_cast<double>(whole_table_batch(sizes.options.device, graph.nodes(), sizes.walks));
  const double training =
      sizes.nodes * (2 * sizes.row_bytes + kNoiseAndCensusBytes) +
      walk_plan_bytes(graph, sizes.walks.bias).kept + 4 * batch * sizes.walks.walk_length +
      std::max(tile_bytes(sizes, setup.method.negatives), piece_bytes(sizes, batch)) + kSlackBytes;
  return std::max(training, planning_bytes(graph, sizes.walks.bias));
}

PartitionPlan plan_with(const TrainingSetup& setup, int parts) {
  constexpr std::int64_t kLeastBatch = 48;
  constexpr std::int64_t kMostSharing = 4;
  const std::int64_t most_batch = Sizes{setup}.on_cpu ? 1 << 12 : 1 << 18;
  PartitionPlan plan{setup.job.ranks(), parts};
  plan.rows = ceil_div(setup.data.graph.nodes(), plan.count());
  plan.batch = std::clamp(plan.rows / 4, kLeastBatch, most_batch);
  // A position then draws about as many negatives as it meets with whole tables.
  const auto pairs = static_cast<std::int64_t>(Sizes{setup}.window) + 1;
  plan.sharing =
      static_cast<int>(std::min(ceil_div(pairs, kernels::kDrawsPerNegative), kMostSharing));
  return plan;
}

// It does not depend on the threads, as the plan and so the result then would.
double work_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  constexpr int kBlockTerms = 256;
  const Sizes sizes{setup};
  const auto terms = static_cast<double>(
      kernels::round_up(plan.batch * std::max(plan.sharing, setup.method.negatives), kBlockTerms));
  if (sizes.on_cpu) return terms * (sizes.row_bytes + 32);
  return sizes.options.deterministic ? terms * (sizes.row_bytes / 32 + 96) + kSlackBytes : 0;
}

double device_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  // A row of each table with its gradient and stamp, a slot of the noise, and a row of the contexts
  // that are on their way.
  const double per_row = (plan.parts > 1 ? 5 : 4) * Sizes{setup}.row_bytes + 16;
  const double per_slot = 4.0 * (2 * plan.sharing + 2 + setup.method.negatives);
  return static_cast<double>(plan.rows) * per_row + static_cast<double>(plan.batch) * per_slot +
         work_bytes(setup, plan) + sizeof(double);
}

// A larger pool moves the tables less often, but trains longer on one bucket at a time.
std::int64_t pool_walks(const TrainingSetup& setup) {
  constexpr std::int64_t kVisitsPerNode = 8;
  constexpr std::int64_t kLeastPools = 16;
  const auto& walks = std::get<WalkSimilarity>(setup.method.similarity);
  const std::int64_t nodes = setup.data.graph.nodes();
  return std::min(ceil_div(nodes * kVisitsPerNode, walks.walk_length),
                  ceil_div(nodes * walks.walks_per_node, kLeastPools));
}

std::optional<PartitionPlan> plan_partitions(const TrainingSetup& setup) {
  const double room = room_in(setup.context);
  if (setup.job.ranks() == 1 && whole_table_bytes(setup) <= room) return std::nullopt;

  const PartitionPlan plan =
      plan_with(setup, std::ranges::max(setup.job.gather(fewest_parts(setup, room))));
  require_host_memory(fmt::format("in {} partitions", plan.count()), host_bytes(setup, plan));
  return plan;
}

}  // namespace hopvec
