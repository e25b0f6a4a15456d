// weights[entry] = values[edges[entry]], where `edges` is a permutation.
//
// Edges and entries are both cut into blocks that fit a core's cache. The first pass takes each
// block of edges, and sends a run of its values to each block of entries. The second puts each
// block of entries in order. Threads take whole blocks, and values are only moved.
#include "kernels/cpu/routes.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "kernels/common/scratch.hpp"

namespace hopvec::kernels::cpu {
namespace {

using Place = std::uint16_t;  // In a block.
constexpr std::int64_t kBlock = 1 << 16;
constexpr std::int64_t kLineFloats = 16;

/// The runs are listed by block of edges, and then by block of entries.
struct Routes {
  explicit Routes(std::int64_t entries) : count(entries), blocks(ceil_div(entries, kBlock)) {}

  [[nodiscard]] std::int64_t size_of(std::int64_t block) const {
    return std::min(kBlock, count - block * kBlock);
  }

  std::int64_t count;
  std::int64_t blocks;
  ScratchLayout layout;
  /// Where each run starts in `sent`, and then where the last ends.
  ScratchLayout::Array<EdgeId> starts = layout.add<EdgeId>(blocks * blocks + 1);
  ScratchLayout::Array<EdgeId> targets =
      layout.add<EdgeId>(blocks * blocks);                      ///< Each run's first entry.
  ScratchLayout::Array<Place> sent = layout.add<Place>(count);  ///< Each run's edges.
  ScratchLayout::Array<Place> arrived =
      layout.add<Place>(count);  ///< Where each entry's value was sent.
};

template <typename T>
const T* planned(ScratchLayout::Array<T> array, const std::byte* routes) {
  return reinterpret_cast<const T*>(routes + array.offset);
}

void read_block(const EdgeValues& values, std::int64_t first, std::int64_t size, float* block) {
  const std::int64_t given = std::clamp<std::int64_t>(values.edges - first, 0, size);
  if (given > 0) std::copy_n(values.given + first, given, block);
  for (std::int64_t place = given; place < size; ++place) block[place] = values[first + place];
}

void gather(const float* block, const Place* places, std::int64_t count, float* to) {
#pragma GCC unroll 8
  for (std::int64_t i = 0; i < count; ++i) to[i] = block[places[i]];
}

}  // namespace

std::int64_t route_bytes(const Entries& entries) {
  // With more, the runs are shorter than a cache line.
  constexpr std::int64_t kMostEntries = kBlock * kBlock / kLineFloats;
  constexpr std::int64_t kLeastEntries = 8 * kBlock;
  constexpr std::int64_t kSamples = 1024;
  const std::int64_t count = entries.cut.entries;
  if (entries.edges == nullptr || count < kLeastEntries || count > kMostEntries) return 0;
  std::int64_t jumps = 0;
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const std::int64_t entry = sample * count / kSamples;
    jumps +=
        static_cast<int>(std::abs(entries.edge(entry + 1) - entries.edge(entry)) > kLineFloats);
  }
  return 4 * jumps > kSamples ? static_cast<std::int64_t>(Routes(count).layout.bytes()) : 0;
}

void plan_routes(const Entries& entries, std::byte* routes, int threads) {
  const Routes arrays(entries.cut.entries);
  const std::int64_t blocks = arrays.blocks;
  EdgeId* const starts = arrays.starts.in(routes);
  EdgeId* const targets = arrays.targets.in(routes);
  Place* const sent = arrays.sent.in(routes);
  Place* const arrived = arrays.arrived.in(routes);
  if (threads == 0) threads = omp_get_max_threads();
  std::vector<EdgeId> counts(blocks * blocks);  // By block of entries, so threads keep apart.
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t to = 0; to < blocks; ++to) {
    const EdgeId* edges = entries.edges + to * kBlock;
    for (std::int64_t i = 0; i < arrays.size_of(to); ++i) ++counts[to * blocks + edges[i] / kBlock];
  }
  starts[0] = 0;
  for (std::int64_t run = 0; run < blocks * blocks; ++run) {
    starts[run + 1] = starts[run] + counts[run % blocks * blocks + run / blocks];
  }
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t to = 0; to < blocks; ++to) {
    EdgeId* const next = counts.data() + to * blocks;
    std::exclusive_scan(next, next + blocks, next, static_cast<EdgeId>(to * kBlock));
    for (std::int64_t from = 0; from < blocks; ++from) targets[from * blocks + to] = next[from];
    for (std::int64_t entry = to * kBlock; entry < to * kBlock + arrays.size_of(to); ++entry) {
      const EdgeId edge = entries.edges[entry];
      const std::int64_t run = edge / kBlock * blocks + to;
      const EdgeId target = next[edge / kBlock]++;
      sent[starts[run] + (target - targets[run])] = static_cast<Place>(edge);
      arrived[entry] = static_cast<Place>(target);
    }
  }
}

void follow_routes(Backend& backend, const ArrangeValues& step, int threads) {
  const Routes arrays(step.items);
  const std::int64_t blocks = arrays.blocks;
  const EdgeId* const starts = planned(arrays.starts, step.routes);
  const EdgeId* const targets = planned(arrays.targets, step.routes);
  const Place* const sent = planned(arrays.sent, step.routes);
  const Place* const arrived = planned(arrays.arrived, step.routes);
  std::byte* const copies = backend.scratch(threads * kBlock * sizeof(float));
#pragma omp parallel num_threads(threads)
  {
    float* const block = reinterpret_cast<float*>(copies) + omp_get_thread_num() * kBlock;
#pragma omp for schedule(static)
    for (std::int64_t from = 0; from < blocks; ++from) {
      read_block(step.values, from * kBlock, arrays.size_of(from), block);
      for (std::int64_t run = from * blocks; run < (from + 1) * blocks; ++run) {
        // The processor cannot foresee where a run goes.
        const std::int64_t soon = std::min(run + 2, blocks * blocks - 1);
        const std::int64_t ahead = std::min<std::int64_t>(starts[soon + 1] - starts[soon], 512);
        for (std::int64_t i = 0; i < ahead; i += kLineFloats) {
          __builtin_prefetch(step.weights + targets[soon] + i);
        }
        gather(block, sent + starts[run], starts[run + 1] - starts[run],
               step.weights + targets[run]);
      }
    }
#pragma omp for schedule(static)
    for (std::int64_t to = 0; to < blocks; ++to) {
      const std::int64_t first = to * kBlock;
      std::copy_n(step.weights + first, arrays.size_of(to), block);
      gather(block, arrived + first, arrays.size_of(to), step.weights + first);
      if (step.mean_offsets == nullptr) continue;
      for (std::int64_t entry = first; entry < first + arrays.size_of(to); ++entry) {
        step.write(entry, step.weights[entry]);
      }
    }
  }
}

}  // namespace hopvec::kernels::cpu
