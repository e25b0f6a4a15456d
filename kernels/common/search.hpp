#pragma once

#include <cstdint>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// The first position in [0, size) at which `reached` holds, or size. It holds from there on.
template <typename Predicate>
HOPVEC_HOST_DEVICE std::uint32_t first_position(std::uint32_t size, const Predicate& reached) {
  std::uint32_t low = 0;
  while (low < size) {
    const std::uint32_t middle = low + (size - low) / 2;
    if (reached(middle)) {
      size = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace hopvec::kernels
