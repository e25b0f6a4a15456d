// The back end's only device-wide CUB calls, which are slow to compile.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace hopvec::kernels::cuda {

struct SortArgs {
  const std::uint32_t* keys = nullptr;
  const std::uint32_t* values = nullptr;
  std::uint32_t* sorted_keys = nullptr;
  std::uint32_t* sorted_values = nullptr;
  std::int64_t count = 0;
  int key_bits = 32;  ///< Higher bits are ignored.
};

std::size_t sort_workspace_bytes(std::int64_t count, int key_bits);

/// A stable sort by key.
void sort_by_key(const SortArgs& args, void* workspace, std::size_t workspace_bytes,
                 cudaStream_t stream);

}  // namespace hopvec::kernels::cuda
