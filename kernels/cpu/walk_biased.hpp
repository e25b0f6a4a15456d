#pragma once

#include <cstdint>

#include "kernels/common/walk.hpp"

namespace hopvec::kernels::cpu {

/// Makes the second-order walks in rows [first, last) on the calling thread.
void walk_with_bias(const WalkArgs& args, std::int64_t first, std::int64_t last);

}  // namespace hopvec::kernels::cpu
