#pragma once

#include "hopvec/context.hpp"

namespace hopvec {

/// Stands in for `real`, which must outlive it, to measure what a job would allocate. It has no
/// limit, takes no memory and computes nothing: a copy from it leaves the destination as it was.
/// The work space of operations is not counted.
Context counting_context(const Context& real);

bool only_counts(const Context& context);

}  // namespace hopvec
