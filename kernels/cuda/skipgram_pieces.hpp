#pragma once

#include "kernels/backend.hpp"
#include "kernels/common/skipgram.hpp"
#include "kernels/cuda/runtime.hpp"

namespace hopvec::kernels::cuda {

/// Whether the tensor-core kernel serves this width and window on this device.
bool pieces_fit(const SkipGramArgs& args, const DeviceLimits& limits);

/// `aligned`: both tables' rows are whole 16-byte vectors, which the device can add atomically.
void train_pieces(const SkipGramArgs& args, bool aligned, Backend& backend,
                  const DeviceLimits& limits, cudaStream_t stream);

}  // namespace hopvec::kernels::cuda
