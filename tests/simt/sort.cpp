// Takes the place of kernels/cuda/sort.cu, as g++ cannot compile CUB.
#include "kernels/cuda/sort.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/cuda/runtime.hpp"
#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/streams.hpp"

namespace hopvec::kernels::cuda {

std::size_t sort_workspace_bytes(std::int64_t count, int /*key_bits*/) {
  return (count + 1) * sizeof(std::int64_t);
}

void sort_by_key(const SortArgs& args, void* workspace, std::size_t workspace_bytes,
                 cudaStream_t stream) {
  if (workspace_bytes < sort_workspace_bytes(args.count, args.key_bits)) {
    simt::fail("the sort's work space is too small");
  }
  if (args.count == 0) return;
  if (args.keys == args.sorted_keys || args.values == args.sorted_values) {
    simt::fail("CUB cannot sort in place");
  }
  const auto sort = [=, device = simt::current_device()] {
    simt::require_allocated(device, workspace, workspace_bytes);
    for (const std::uint32_t* array : std::initializer_list<const std::uint32_t*>{
             args.keys, args.values, args.sorted_keys, args.sorted_values}) {
      simt::require_allocated(device, array, args.count * sizeof *array);
    }
    auto* order = static_cast<std::int64_t*>(workspace);
    const std::uint64_t mask = (std::uint64_t{1} << args.key_bits) - 1;
    std::iota(order, order + args.count, 0);
    std::stable_sort(order, order + args.count, [&](std::int64_t a, std::int64_t b) {
      return (args.keys[a] & mask) < (args.keys[b] & mask);
    });
    for (std::int64_t i = 0; i < args.count; ++i) {
      args.sorted_keys[i] = args.keys[order[i]];
      args.sorted_values[i] = args.values[order[i]];
    }
  };
  check(simt::submit(stream, sort), "sort");
}

}  // namespace hopvec::kernels::cuda
