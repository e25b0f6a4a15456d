// Node features on the host. How they are computed on depends on their values alone, never on
// whether they were handed over dense or sparse.
#pragma once

#include <cstdint>

#include "hopvec/dataset.hpp"

namespace hopvec {

struct FeatureSummary {
  std::int64_t width = 0;
  bool sparse = false;  ///< So few are not zero that multiplying by them is best as a gather.
  bool has_negative = false;
};

/// Throws Error unless there is a finite row for each node.
FeatureSummary summarize(const Features& features, NodeId nodes);

/// `scale` divides each row by its absolute sum. Repeated entries of a sparse row add up.
HostMatrix<> dense_features(const Features& features, bool scale);
/// With weights, sorted rows, and no zeros.
Csr sparse_features(const Features& features, bool scale);

}  // namespace hopvec
