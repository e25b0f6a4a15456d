// The order that the serial shuffle gives, found with a thread for each place. Step s puts item s
// in its partner's place, so a place ends with the item of the last step that chose it. If none
// did, it has what its own partner held just before its own step, which is the same question again.
// The first kernel lists the steps that chose each place; no list or chain is much longer than the
// logarithm of the count. Deterministic: the order within a list does not matter.
#include "kernels/common/scratch.hpp"
#include "kernels/common/shuffle.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"

namespace hopvec::kernels {
namespace cuda {
namespace {

/// Linked lists, which end at 0 because there is no step 0.
struct StepLists {
  NodeId* first;  ///< Of each place.
  NodeId* next;   ///< After each step.
};

__global__ void list_steps(const ShuffleArgs args, StepLists lists) {
  const std::int64_t step = grid_thread() + 1;
  if (step >= args.items.size) return;
  lists.next[step] =
      atomicExch(lists.first + shuffle_partner(args.key, step), static_cast<NodeId>(step));
}

__global__ void trace_places(const ShuffleArgs args, StepLists lists) {
  if (grid_thread() >= args.items.size) return;
  std::int64_t before = args.items.size;
  std::int64_t place = grid_thread();
  NodeId last = 0;
  while (true) {
    for (NodeId step = lists.first[place]; step != 0; step = lists.next[step]) {
      if (step < before && step > last) last = step;
    }
    if (last != 0 || place == 0) break;
    before = place;
    place = static_cast<std::int64_t>(shuffle_partner(args.key, place));
  }
  args.out[grid_thread()] = args.items.data[last];
}

}  // namespace
}  // namespace cuda

void CudaBackend::shuffle(const ShuffleArgs& args) {
  using namespace cuda;
  const DeviceScope scope(device_);
  const std::int64_t count = args.items.size;
  ScratchLayout layout;
  const auto first = layout.add<NodeId>(count);
  const auto next = layout.add<NodeId>(count);
  std::byte* memory = scratch(layout.bytes());
  const StepLists lists{first.in(memory), next.in(memory)};
  check(cudaMemsetAsync(lists.first, 0, count * sizeof(NodeId), stream_), "zero memory");
  launch(list_steps, thread_for_each(count - 1, tuning_.dense_threads), stream_, args, lists);
  launch(trace_places, thread_for_each(count, tuning_.dense_threads), stream_, args, lists);
}

}  // namespace hopvec::kernels
