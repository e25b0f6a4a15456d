#include "host/training/skipgram/partition_plan.hpp"

#include <algorithm>
#include <limits>

#include "host/runtime/free_memory.hpp"
#include "host/runtime/host_threads.hpp"
#include "host/runtime/refusal.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/walk_tables.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/skipgram/replicas.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "kernels/common/skipgram_bucket.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

/// A pool moves a whole table for each part, so more would spend nearly all the time copying.
constexpr int kMostParts = 256;
/// Covers the padding between the arrays of a work space, and a few totals.
constexpr double kSlackBytes = 4096;
/// A node's slot of the noise, and its count in a census.
constexpr double kNoiseAndCensusBytes = 12;

struct Sizes {
  const TrainingSetup& setup;
  WalkSimilarity walks = walks_of(setup.method);
  ContextOptions options = backend_of(setup.context).options();
  bool on_cpu = options.device.kind == DeviceKind::Cpu;
  double nodes = setup.data.graph.nodes();
  double row_bytes = 4.0 * dimensions_of(setup.method);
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
    return in_flight(kMostWarps) * rows * (52 + steps);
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

/// What a pool takes of one rank, for each of its walks: its share of them, their visits and the
/// counts that sort those, and among several ranks the lists that arrive.
double pool_bytes_per_walk(const Sizes& sizes, const PartitionPlan& plan) {
  const double lists = plan.ranks == 1 ? 0 : kListRoom * (1 + 2.0 / plan.parts);
  return (4 + 1 + sizeof(kernels::Visit) * (1 + lists)) * sizes.walks.walk_length / plan.ranks;
}

/// What is at the walks' home, but for the graph.
double walk_bytes(const Sizes& sizes, const PartitionPlan& plan) {
  return pool_bytes_per_walk(sizes, plan) * static_cast<double>(plan.pool + plan.ranks) +
         (kNoiseAndCensusBytes * static_cast<double>(plan.rows) + 16) * plan.count();
}

/// Both shards, and a part that is arriving.
double shard_bytes(const Sizes& sizes, const PartitionPlan& plan) {
  return (2 * plan.parts + (plan.ranks > 1 ? 1 : 0)) * static_cast<double>(plan.rows) *
         sizes.row_bytes;
}

/// Beyond the graph, which is loaded already.
double host_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  const Sizes sizes{setup};
  const WalkPlanBytes graph = walk_plan_bytes(setup.data.graph, sizes.walks.bias);
  // It is copied for the others while the first of a machine still has it.
  const double planning = !setup.job.is_keeper() ? 0
                          : plan.ranks > 1       ? std::max(graph.peak, 2 * graph.kept)
                                                 : graph.peak;
  return (plan.homes.tables_on_device ? 0 : shard_bytes(sizes, plan)) +
         (plan.homes.walks_on_device ? 0 : planning + walk_bytes(sizes, plan)) + 8 * sizes.nodes +
         (sizes.on_cpu ? device_bytes(setup, plan) : 0);
}

/// Where they are on the device, the graph and the pool leave the tables this share of it at least.
constexpr double kTablesShare = 0.4;
/// A smaller pool would move the tables so often that the host had better make the walks.
constexpr double kFewestVisits = 4;

/// Its pool shrinks to fit, or else the host makes the walks.
PartitionPlan plan_within(const TrainingSetup& setup, double room, int parts, bool tables_stay) {
  const Sizes sizes{setup};
  PartitionPlan plan = plan_with(setup, parts, {tables_stay, true});
  const std::int64_t wanted = std::exchange(plan.pool, 0);
  const WalkPlanBytes graph = walk_plan_bytes(setup.data.graph, sizes.walks.bias);
  const double tables = tables_stay ? shard_bytes(sizes, plan) + work_bytes(setup, plan) : 0;
  const double spare = room - std::max(kTablesShare * room, tables + 2 * kSlackBytes) - graph.kept -
                       walk_bytes(sizes, plan);
  const double fitting = std::min<double>(spare / pool_bytes_per_walk(sizes, plan), wanted);
  const double fewest =
      std::min<double>(kFewestVisits * sizes.nodes / sizes.walks.walk_length, wanted);
  if (sizes.on_cpu || graph.peak > room || fitting < std::max(fewest, 1.0)) {
    return plan_with(setup, parts, {tables_stay, false});
  }
  // In coarse steps, so that a little more or less free memory gives the same plan.
  for (plan.pool = wanted; static_cast<double>(plan.pool) > fitting;) plan.pool = plan.pool * 3 / 4;
  return plan;
}

PartitionPlan coarsest_plan(const TrainingSetup& setup, double room) {
  const int fewest = setup.job.ranks() == 1 ? 1 : 2;
  if (const PartitionPlan plan = plan_within(setup, room, fewest, true);
      device_bytes(setup, plan) <= room) {
    return plan;
  }
  const int most = std::clamp(setup.data.graph.nodes() / setup.job.ranks(), 2, kMostParts);
  for (int parts = 2; parts <= most; ++parts) {
    const PartitionPlan plan = plan_within(setup, room, parts, false);
    if (device_bytes(setup, plan) <= room) return plan;
  }
  const PartitionPlan finest = plan_with(setup, most);
  const double least = device_bytes(setup, finest);
  if (least <= room) return finest;
  const double whole = whole_table_bytes(setup);
  throw Refusal(
      fmt::format("this job needs {} on {} with whole tables, or at least {} in {} partitions, "
                  "but the memory limit leaves {}",
                  shown_bytes(whole), to_string(setup.context.device()), shown_bytes(least),
                  finest.count(), shown_bytes(room)),
      std::min(whole, least));
}

}  // namespace

double whole_table_bytes(const TrainingSetup& setup) {
  const Sizes sizes{setup};
  const Graph& graph = setup.data.graph;
  const auto batch =
      static_cast<double>(whole_table_batch(sizes.options.device, graph.nodes(), sizes.walks));
  const double training =
      sizes.nodes * (2 * sizes.row_bytes + kNoiseAndCensusBytes) +
      walk_plan_bytes(graph, sizes.walks.bias).kept + 4 * batch * sizes.walks.walk_length +
      std::max(tile_bytes(sizes, setup.method.negatives), piece_bytes(sizes, batch)) + kSlackBytes;
  const double replicas = setup.job.ranks() == 1 ? 0 : Replicas::bytes(setup);
  return std::max(training + replicas, planning_bytes(graph, sizes.walks.bias));
}

// A larger pool moves the tables less often, but trains longer on one bucket at a time.
PartitionPlan plan_with(const TrainingSetup& setup, int parts, Homes homes) {
  constexpr std::int64_t kLeastPools = 16;
  constexpr std::int64_t kMostChunk = 1 << 22;
  const Sizes sizes{setup};
  const WalkSimilarity& walks = sizes.walks;
  const std::int64_t nodes = setup.data.graph.nodes();
  const std::int64_t window = window_of(walks);
  const std::int64_t visits = sizes.on_cpu ? 16 : 32;
  PartitionPlan plan{setup.job.ranks(), parts, homes};
  plan.rows = ceil_div(nodes, plan.count());
  plan.pool = std::min({ceil_div(nodes * visits, walks.walk_length),
                        ceil_div(nodes * walks.walks_per_node, kLeastPools),
                        std::numeric_limits<std::int32_t>::max() / (walks.walk_length + window)});
  plan.chunk = std::max(std::min(2 * plan.rows, kMostChunk), 4 * (2 * window + 1));
  return plan;
}

// It depends on the threads only where the result does anyway.
double work_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  constexpr int kMostWarps = 4096;
  const Sizes sizes{setup};
  const bool in_rounds = sizes.options.deterministic;
  const kernels::BucketArgs largest{.sources = {nullptr, std::numeric_limits<NodeId>::max()},
                                    .embeddings = {nullptr, plan.rows},
                                    .walk_length = sizes.walks.walk_length,
                                    .window = window_of(sizes.walks),
                                    .negatives = setup.method.negatives};
  const double rows = kernels::kTilePositions + kernels::most_tile_targets(largest) + 4;
  if (!sizes.on_cpu) {
    const int warps = kernels::walks_side_by_side(largest, kMostWarps, in_rounds);
    const double steps = in_rounds && warps > 1 ? 1.25 * sizes.row_bytes + 64 : 0;
    return warps * rows * (52 + steps) + kSlackBytes / (steps > 0 ? 1 : 4);
  }
  const int tiles =
      in_rounds ? kernels::walks_side_by_side(largest, kernels::kHostRoundWalks, true)
                : 2 * kernels::walks_side_by_side(largest, host_threads(setup.context), false);
  return tiles * (2 * kernels::kTilePositions * (sizes.row_bytes + 64) + 80 * rows + 1024);
}

double device_bytes(const TrainingSetup& setup, const PartitionPlan& plan) {
  const Sizes sizes{setup};
  const auto rows = static_cast<double>(plan.rows);
  // A part of each table, and one of the embeddings on its way.
  const double tables =
      plan.homes.tables_on_device ? shard_bytes(sizes, plan) : 3 * rows * sizes.row_bytes;
  const double training = tables + work_bytes(setup, plan) + 2 * sizeof(double);
  if (!plan.homes.walks_on_device) {
    const double staged = (kNoiseAndCensusBytes + 4) * rows +
                          4.0 * sizeof(kernels::Visit) * static_cast<double>(plan.chunk);
    return training + (sizes.on_cpu ? 0 : staged);
  }
  const WalkPlanBytes graph = walk_plan_bytes(setup.data.graph, sizes.walks.bias);
  return std::max(training + graph.kept + walk_bytes(sizes, plan) + kSlackBytes, graph.peak);
}

std::optional<PartitionPlan> plan_partitions(const TrainingSetup& setup) {
  Job& job = setup.job;
  if (!job.any(whole_table_bytes(setup) > room_in(setup.context))) return std::nullopt;

  const double room = std::ranges::min(job.gather(room_in(setup.context)));
  const PartitionPlan plan = job.of_first(coarsest_plan(setup, room));
  require(plan.rows <= 1 << kernels::Visit::kRowBits,
          "a partition would have {} rows, but the limit is 2^30; give a lower memory limit",
          plan.rows);
  job.require_host_memory(fmt::format("in {} partitions", plan.count()), host_bytes(setup, plan));
  return plan;
}

}  // namespace hopvec
