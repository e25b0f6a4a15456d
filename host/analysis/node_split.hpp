#pragma once

#include <cstdint>

#include "hopvec/dataset.hpp"

namespace hopvec::analysis {

/// Deals the labelled nodes out at random: two shares of them, rounded down, and the rest to test.
/// Throws Error if that leaves nothing to train on.
Split random_split(const Csr& labels, double train_share, double validation_share,
                   std::uint64_t seed, std::uint32_t repeat = 0);

}  // namespace hopvec::analysis
