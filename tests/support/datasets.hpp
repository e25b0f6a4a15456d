#pragma once

#include <cstdint>

#include "hopvec/dataset.hpp"

namespace hopvec::test {

struct CommunityOptions {
  NodeId nodes = 60;
  bool sparse_features = false;  ///< Bags of words instead of noisy dense rows.
  std::uint64_t seed = 0;
};

/// Three planted communities, which are also the labels, split into thirds.
Dataset communities(const CommunityOptions& options = {});

/// The share of nodes whose nearest other node by angle has the same first label.
double neighbor_agreement(const HostMatrix<>& embeddings, const Csr& labels);

}  // namespace hopvec::test
