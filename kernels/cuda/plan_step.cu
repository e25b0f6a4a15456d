// The steps that build plans: kernels/common/plan_step.hpp lists them.
//
// One thread takes one item, entry or piece of up to 64 entries, whose row it finds by a search
// that the lanes of a warp mostly share. So a hub spreads over as many threads as the same entries
// in short rows. No thread waits for another. Deterministic, and the same on every back end.
#include <bit>
#include <type_traits>

#include "kernels/common/plan_step.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/work_space.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/sort.hpp"

namespace hopvec::kernels {
namespace cuda {
namespace {

struct DeviceAtomics {
  __device__ static std::uint64_t raise(std::uint64_t* place, std::uint64_t value) {
    // Millions of threads may raise one place, and most then need not queue for it.
    auto* const word = reinterpret_cast<unsigned long long*>(place);
    const std::uint64_t seen = load_racy(word);
    return seen >= value ? seen : atomicMax(word, value);
  }
  __device__ static std::uint32_t lower(std::uint32_t* place, std::uint32_t value) {
    return atomicMin(place, value);
  }
  __device__ static std::uint64_t add(std::uint64_t* place, std::uint64_t value) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(place), value);
  }
};

template <typename Step>
__global__ void item_step_kernel(const Step step) {
  if (grid_thread() < step.items) step(grid_thread(), DeviceAtomics{});
}

template <typename Step>
__global__ void piece_step_kernel(const Step step) {
  const std::int64_t id = grid_thread();
  if (id < step.cut.pieces()) step(step.cut.piece(step.cut.row_with(id), id), DeviceAtomics{});
}

template <typename Body>
__global__ void entry_step_kernel(const ForEachEntry<Body> step) {
  const std::int64_t entry = grid_thread();
  if (entry >= step.cut.entries) return;
  const auto ends_after = [&](std::uint32_t row) { return step.cut.offsets[row + 1] > entry; };
  step.body(
      static_cast<NodeId>(first_position(static_cast<std::uint32_t>(step.cut.rows), ends_after)),
      entry);
}

template <typename Body>
void launch_step(const ForEachEntry<Body>& step, int threads, cudaStream_t stream) {
  launch(entry_step_kernel<Body>, thread_for_each(step.cut.entries, threads), stream, step);
}

template <typename Step>
void launch_step(const Step& step, int threads, cudaStream_t stream) {
  if constexpr (ItemStep<Step>) {
    launch(item_step_kernel<Step>, thread_for_each(step.items, threads), stream, step);
  } else {
    launch(piece_step_kernel<Step>, thread_for_each(step.cut.pieces(), threads), stream, step);
  }
}

void sort_pairs(Backend& backend, const SortPairs& sort, cudaStream_t stream) {
  const std::size_t bytes = sort_workspace_bytes(sort.items, sort.key_bits);
  const WorkSpace work(backend, &Backend::scratch, bytes, sort.repeats);
  sort_by_key(
      {sort.keys, sort.values, sort.sorted_keys, sort.sorted_values, sort.items, sort.key_bits},
      work.data(), bytes, stream);
}

struct NameRows {
  CutRows cut;
  std::uint32_t* rows;

  __device__ void operator()(const Piece& piece, DeviceAtomics /*atomics*/) const {
    for (std::int64_t entry = piece.begin; entry < piece.end; ++entry) rows[entry] = piece.row;
  }
};

}  // namespace
}  // namespace cuda

void CudaBackend::plan_step(const PlanStepArgs& args) {
  const cuda::DeviceScope scope(device_);
  const auto queue = [&]<typename Step>(const Step& step) {
    if constexpr (std::is_same_v<Step, SortPairs>) {
      cuda::sort_pairs(*this, step, stream_);
    } else {
      cuda::launch_step(step, tuning_.dense_threads, stream_);
    }
  };
  std::visit(queue, args.step);
}

// Stable sorts of all the entries, by node and then by row, take as long whatever the rows'
// lengths.
void CudaBackend::sort_rows(const SortRowsArgs& args) {
  const cuda::DeviceScope scope(device_);
  const std::int64_t count = args.cut.entries;
  const auto key_bits = static_cast<int>(std::bit_width<std::uint64_t>(args.cut.rows | args.cols));
  const std::size_t workspace_bytes = cuda::sort_workspace_bytes(count, key_bits);
  ScratchLayout layout;
  const auto keys = layout.add<std::uint32_t>(count);
  const auto rows = layout.add<std::uint32_t>(count);
  const auto values = layout.add<std::uint32_t>(count);
  const auto workspace = layout.add<std::byte>(static_cast<std::int64_t>(workspace_bytes));
  const WorkSpace work(*this, &Backend::scratch, layout.bytes(), false);
  std::byte* memory = work.data();

  const auto sort = [&](const void* by, const void* from, void* sorted_by, void* to) {
    cuda::sort_by_key(
        {static_cast<const std::uint32_t*>(by), static_cast<const std::uint32_t*>(from),
         static_cast<std::uint32_t*>(sorted_by), static_cast<std::uint32_t*>(to), count, key_bits},
        workspace.in(memory), workspace_bytes, stream_);
  };
  cuda::launch_step(cuda::NameRows{args.cut, keys.in(memory)}, tuning_.dense_threads, stream_);
  sort(args.nodes, keys.in(memory), values.in(memory), rows.in(memory));
  sort(rows.in(memory), values.in(memory), keys.in(memory), args.sorted_nodes);
  if (args.weights == nullptr) return;
  sort(args.nodes, args.weights, keys.in(memory), values.in(memory));
  sort(rows.in(memory), values.in(memory), keys.in(memory), args.sorted_weights);
}

}  // namespace hopvec::kernels
