#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/dataset.hpp"

namespace hopvec::analysis {

/// Deals the labelled nodes out at random: two shares of them, rounded down, and the rest to test.
/// Throws Error if that leaves nothing to train on.
Split random_split(const Csr& labels, double train_share, double validation_share,
                   std::uint64_t seed, std::uint32_t repeat = 0);

/// Deals the rows, which have one label each, into folds of equal size and class balance.
std::vector<std::vector<NodeId>> stratified_folds(const Csr& labels, int count, std::uint64_t seed);

}  // namespace hopvec::analysis
