// cuSPARSE at its best: row-major operands, 32-bit indices, preprocessed, with buffers kept.
#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "bench/platforms/platform.hpp"

namespace hopvec::bench {

std::vector<Algorithm<SparseProduct>> cusparse_products(CsrView matrix, cudaStream_t stream);
Algorithm<SampledProduct> cusparse_sampled_product(cudaStream_t stream);

}  // namespace hopvec::bench
