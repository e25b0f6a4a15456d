#include <bit>

#include "kernels/cuda/ordered_add.cuh"

namespace hopvec::kernels::cuda {
namespace {

/// For one warp.
__global__ void sum_parts(const double* parts, std::int64_t count, double* total) {
  double sum = 0;
#pragma unroll 8
  for (std::int64_t i = threadIdx.x; i < count; i += kWarpSize) sum += parts[i];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) *total += sum;
}

}  // namespace

void add_in_order(const double* parts, std::int64_t count, double* total, cudaStream_t stream) {
  launch(sum_parts, {1, kWarpSize}, stream, parts, count, total);
}

OrderedAdd::OrderedAdd(const RowEntries& tables, std::int64_t most_entries, ScratchLayout& layout)
    : tables_(tables),
      key_bits_(std::bit_width(static_cast<std::uint32_t>(tables.no_row()))),
      workspace_bytes_(sort_workspace_bytes(most_entries, key_bits_)),
      keys_(layout.add<std::uint32_t>(most_entries)),
      entries_(layout.add<std::uint32_t>(most_entries)),
      sorted_keys_(layout.add<std::uint32_t>(most_entries)),
      sorted_entries_(layout.add<std::uint32_t>(most_entries)),
      spills_(layout.add<float>(ceil_div(most_entries, SortedRuns::kChunk) * tables.width)),
      workspace_(layout.add<std::byte>(static_cast<std::int64_t>(workspace_bytes_))) {}

RowEntries OrderedAdd::entries(std::byte* scratch) const {
  return {tables_.first, tables_.second, tables_.width, keys_.in(scratch), entries_.in(scratch)};
}

SortedRuns OrderedAdd::sort(std::byte* scratch, std::int64_t count, cudaStream_t stream) const {
  RowEntries sorted = tables_;
  sorted.keys = sorted_keys_.in(scratch);
  sorted.entries = sorted_entries_.in(scratch);
  sort_by_key(
      {keys_.in(scratch), entries_.in(scratch), sorted.keys, sorted.entries, count, key_bits_},
      workspace_.in(scratch), workspace_bytes_, stream);
  return {sorted, count, spills_.in(scratch), quad_lanes(tables_.width)};
}

}  // namespace hopvec::kernels::cuda
