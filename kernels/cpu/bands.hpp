#pragma once

#include "kernels/backend.hpp"
#include "kernels/common/bands.hpp"

namespace hopvec::kernels::cpu {

/// Aggregates the entries in args.banded's bands, and leaves the rest to be added.
void aggregate_bands(Backend& backend, int threads, const AggregateArgs& args);

}  // namespace hopvec::kernels::cpu
