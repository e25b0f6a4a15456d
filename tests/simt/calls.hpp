// The calls from device code and launchers into the emulator.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
inline constexpr int warpSize = 32;

namespace hopvec::simt {

struct Launch {
  const void* kernel;
  void (*run_thread)(const void* arguments);
  const void* arguments;
  std::size_t argument_bytes;
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
};

/// Copies the arguments.
void enqueue(const Launch& launch, cudaStream_t stream);

std::byte* shared_memory();
/// Returns how many threads passed true. Barriers are told apart by their line.
int block_barrier(bool predicate, int line);

enum class Shuffle { Index, Up, Down, Xor };
void warp_barrier(unsigned mask);
std::uint64_t shuffle(Shuffle kind, unsigned mask, std::uint64_t value, int operand, int width);
unsigned ballot(unsigned mask, bool predicate);
unsigned match_any(unsigned mask, std::uint64_t value);
enum class Reduction { Add, Min, Max, And, Or, Xor };
std::int64_t reduce(Reduction kind, unsigned mask, std::int64_t value);
void mma_tf32(float* c, const std::uint32_t* a, const std::uint32_t* b);
void mma_bf16(float* c, const std::uint32_t* a, std::uint32_t b0, std::uint32_t b1);
void load_matrices(std::uint32_t* words, const void* row, bool transposed);

/// For instructions that cannot address shared or local memory.
void require_global(const void* address);
/// For the read-only cache, which does not see the running kernel's writes.
void require_read_only(const void* address, std::size_t bytes);

void load_atomic(const void* address, void* value, std::size_t bytes);
void store_atomic(void* address, const void* value, std::size_t bytes);

void copy_async_16(void* shared, const void* global);
void commit_copies();
void wait_for_copies(int pending_groups);

[[noreturn]] void trap();

}  // namespace hopvec::simt
