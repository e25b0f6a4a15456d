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

/// Subgraphs of 5 to 7 nodes, all with the feature 1: by turns a star and a path, which is its
/// label.
Dataset stars_and_paths(int count);

/// The share of nodes whose nearest other node by angle has the same first label.
double neighbor_agreement(const HostMatrix<>& embeddings, const Csr& labels);

}  // namespace hopvec::test
