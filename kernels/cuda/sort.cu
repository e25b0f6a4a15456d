#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/runtime.hpp"
#include "kernels/cuda/sort.hpp"

namespace hopvec::kernels::cuda {
namespace {

void radix_sort(const SortArgs& args, void* workspace, std::size_t& workspace_bytes,
                cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortPairs(workspace, workspace_bytes, args.keys, args.sorted_keys,
                                        args.values, args.sorted_values, args.count, 0,
                                        args.key_bits, stream),
        "sort");
}

}  // namespace

std::size_t sort_workspace_bytes(std::int64_t count, int key_bits) {
  std::size_t bytes = 0;
  radix_sort({.count = count, .key_bits = key_bits}, nullptr, bytes, nullptr);
  return bytes;
}

void sort_by_key(const SortArgs& args, void* workspace, std::size_t workspace_bytes,
                 cudaStream_t stream) {
  radix_sort(args, workspace, workspace_bytes, stream);
}

}  // namespace hopvec::kernels::cuda
