#pragma once

#include "kernels/common/second_order_tables.hpp"

namespace hopvec::kernels {

/// Has the effect of the step, without its search for each entry, whose cache misses a CPU cannot
/// hide.
void link_arcs(const LinkArcs& step, int threads);

}  // namespace hopvec::kernels
