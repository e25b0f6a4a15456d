#pragma once

#include "kernels/backend.hpp"
#include "kernels/common/topology.hpp"

namespace hopvec::kernels {

void sort_pairs(Backend& backend, const SortPairs& sort, int threads);

}  // namespace hopvec::kernels
