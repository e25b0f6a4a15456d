#pragma once

#include <cstdint>

#include "kernels/common/matmul.hpp"

namespace hopvec::kernels::cpu {

/// The work space of multiply_skipping_zeros.
inline constexpr std::int64_t kSkippingFloats = std::int64_t{48} << 10;

/// Whether b is said to have many zeros, and the product is large enough to gain by them.
template <typename A>
bool can_skip_zeros(const Matmul<A>& args) {
  return args.b_has_zeros && args.options.transpose_a && !args.options.transpose_b &&
         args.out.rows >= 48 && args.out.cols >= 16 && args.depth() >= 512;
}

/// On one thread. `work` is aligned to a cache line.
void multiply_skipping_zeros(const Matmul<>& args, float* work);

}  // namespace hopvec::kernels::cpu
