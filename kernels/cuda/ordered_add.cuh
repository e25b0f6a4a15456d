// The deterministic way to add many entries to rows: sort them by row, stably, and sum each row's
// run in that order. A group of lanes takes a run. So that a hub does not fall to one group, the
// sorted entries are cut into fixed chunks, and the part of a run that spills into a later chunk is
// summed beforehand by another.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/scratch.hpp"
#include "kernels/cuda/row_quads.cuh"
#include "kernels/cuda/sort.hpp"

namespace hopvec::kernels::cuda {

/// Queues *total += the sum of `parts`, in a fixed order.
void add_in_order(const double* parts, std::int64_t count, double* total, cudaStream_t stream);

/// Entries, which a kernel lists, for the rows of two tables. The second's rows are numbered on
/// from the first's.
struct RowEntries {
  MatrixView<float> first;
  MatrixView<float> second;
  std::int64_t width = 0;
  std::uint32_t* keys = nullptr;
  std::uint32_t* entries = nullptr;

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t no_row() const { return first.rows + second.rows; }

  __device__ __forceinline__ void list(std::int64_t entry, std::int64_t row_number) const {
    keys[entry] = static_cast<std::uint32_t>(row_number);
    entries[entry] = static_cast<std::uint32_t>(entry);
  }
  [[nodiscard]] __device__ __forceinline__ float* row(std::int64_t key) const {
    return key < first.rows ? first.row(key) : second.row(key - first.rows);
  }
};

struct SortedRuns {
  static constexpr int kChunk = 64;

  RowEntries rows;
  std::int64_t count = 0;
  float* spills = nullptr;  ///< A packed row for each chunk.
  int lanes = 0;

  /// Where the run that holds `index` ends, or `limit`.
  [[nodiscard]] __device__ __forceinline__ std::int64_t run_end(std::int64_t index,
                                                                std::int64_t limit) const {
    const std::uint32_t key = rows.keys[index];
    std::int64_t low = index + 1;
    if (low == limit || rows.keys[low] != key) return low;
    while (low < limit) {
      const std::int64_t middle = low + (limit - low) / 2;
      if (rows.keys[middle] == key) {
        low = middle + 1;
      } else {
        limit = middle;
      }
    }
    return low;
  }
};

/// With kSpills, a group sums the spill at the start of a chunk. Without, it takes an entry, and if
/// that starts a run adds the whole run to its row.
template <bool kSpills, bool kAligned, typename Values>
__global__ void sum_runs(SortedRuns runs, Values values) {
  constexpr int kChunk = SortedRuns::kChunk;
  const RowEntries& rows = runs.rows;
  const std::int64_t index = grid_thread() / runs.lanes * (kSpills ? kChunk : 1);
  if (index >= runs.count) return;
  const std::uint32_t key = rows.keys[index];
  const bool continues = index > 0 && rows.keys[index - 1] == key;
  if (key == rows.no_row() || continues != kSpills) return;

  const std::int64_t chunk = index / kChunk;
  const std::int64_t chunk_end = std::min((chunk + 1) * kChunk, runs.count);
  const std::int64_t own_end = runs.run_end(index, chunk_end);
  const std::int64_t end =
      kSpills || own_end < chunk_end ? own_end : runs.run_end(own_end - 1, runs.count);
  float* out = kSpills ? runs.spills + chunk * rows.width : rows.row(key);
  for (std::int64_t first = 0; first < rows.width; first += 4 * runs.lanes) {
    const Quad<kAligned> quad(first, threadIdx.x % runs.lanes, runs.lanes, rows.width);
    float4 sum = {};
#pragma unroll 4
    for (std::int64_t i = index; i < own_end; ++i)
      sum = scale_add(1, values(rows.entries[i], quad), sum);
#pragma unroll 4
    for (std::int64_t later = chunk + 1; later * kChunk < end; ++later) {
      sum = scale_add(1, quad.load(runs.spills + later * rows.width), sum);
    }
    quad.store(out, kSpills ? sum : scale_add(1, quad.load(out), sum));
  }
}

/// The work space and the launches, for up to `most_entries` entries at a time.
class OrderedAdd {
 public:
  OrderedAdd(const RowEntries& tables, std::int64_t most_entries, ScratchLayout& layout);

  [[nodiscard]] RowEntries entries(std::byte* scratch) const;

  /// Once `count` entries are listed; values(entry, quad) gives their columns.
  template <bool kAligned, typename Values>
  void add(std::byte* scratch, std::int64_t count, const Values& values,
           cudaStream_t stream) const {
    constexpr int kThreads = 256;
    const SortedRuns runs = sort(scratch, count, stream);
    const auto shape = [&](std::int64_t groups) {
      return LaunchShape{ceil_div(groups * runs.lanes, kThreads), kThreads};
    };
    launch(sum_runs<true, kAligned, Values>, shape(ceil_div(count, SortedRuns::kChunk)), stream,
           runs, values);
    launch(sum_runs<false, kAligned, Values>, shape(count), stream, runs, values);
  }

 private:
  SortedRuns sort(std::byte* scratch, std::int64_t count, cudaStream_t stream) const;

  RowEntries tables_;
  int key_bits_;
  std::size_t workspace_bytes_;
  ScratchLayout::Array<std::uint32_t> keys_, entries_, sorted_keys_, sorted_entries_;
  ScratchLayout::Array<float> spills_;
  ScratchLayout::Array<std::byte> workspace_;
};

}  // namespace hopvec::kernels::cuda
