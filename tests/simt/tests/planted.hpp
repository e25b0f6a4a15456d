// Kernels that are correct, unless `planted` is set. Each is for two blocks of 64 threads, with 128
// floats of data and 64 of shared memory, and leaves only small numbers in the data.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace hopvec::test::planted {

inline constexpr int kThreads = 64;
inline constexpr int kFloats = 2 * kThreads;

using Kernel = void(float* data, bool planted);

Kernel write_past_the_end;
Kernel read_before_the_start;
Kernel overrun_shared_memory;
Kernel overrun_with_an_atomic;
Kernel misalign_a_vector;
Kernel misalign_a_copy;
Kernel overflow_an_index;
Kernel stream_to_shared_memory;

Kernel read_fresh_shared_memory;
Kernel omit_the_block_barrier;
Kernel omit_the_copy_wait;
Kernel wait_for_too_few_copies;
Kernel shuffle_from_an_exited_lane;
Kernel shuffle_in_a_branch;
Kernel omit_a_lane_from_its_mask;
Kernel exit_before_a_barrier;
Kernel meet_at_two_barriers;

Kernel omit_the_atomic;
Kernel omit_the_warp_barrier;
Kernel synchronise_the_wrong_lanes;
Kernel overwrite_before_all_have_read;
Kernel add_before_the_sum_is_zeroed;
Kernel read_another_blocks_result;
Kernel share_a_byte;
Kernel read_a_write_as_read_only;
Kernel read_plainly_beside_atomics;

/// Without a bug. The first gives each thread its place in the order that they ran.
Kernel record_the_order;
Kernel increment;

struct Shape {
  std::int64_t blocks = 2;
  int threads = kThreads;
  std::size_t shared_bytes = kThreads * sizeof(float);
  int blocks_y = 1;
};

void launch(Kernel* kernel, float* data, bool planted, cudaStream_t stream,
            const Shape& shape = {});
/// Leaves out launch()'s request for more shared memory.
cudaError_t launch_without_opt_in(Kernel* kernel, float* data, std::size_t shared_bytes,
                                  cudaStream_t stream);

/// One warp, whose lane i copies the Value at in[first + i * step] to out[i].
template <typename Value>
void copy_strided(const Value* in, Value* out, int first, int step, cudaStream_t stream);

}  // namespace hopvec::test::planted
