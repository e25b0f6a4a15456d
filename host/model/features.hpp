// Node features. How they are computed on depends on their values alone, never on
// whether they were handed over dense, sparse or on a device.
#pragma once

#include <cstdint>
#include <utility>

#include "hopvec/dataset.hpp"
#include "host/model/feature_scaling.hpp"

namespace hopvec {

/// A gather costs several times as much as a dense product for each element.
inline constexpr double kMostSparseDensity = 0.15;

/// Rows and columns, of features that are not none.
std::pair<std::int64_t, std::int64_t> shape_of(const Features& features);

/// Throws Error unless there is a row for each node, and no infinity. The functions below assume
/// it.
std::int64_t checked_width(const Features& features, NodeId nodes);

/// Whether so few are not zero, once scaled, that multiplying by them is best as a gather.
bool are_sparse(const Features& features, const FeatureScaling& scaling = {});

/// Writes the rows from `first`, as many as `out` has. Repeated entries of a sparse row add up.
/// Like the next, it throws Error on a missing value (NaN) unless the columns are scaled.
void fill_features(const Features& features, const FeatureScaling& scaling, std::int64_t first,
                   MatrixView<float> out);
/// With weights, sorted rows, and no zeros. With `keep_gaps`, what is missing stays NaN.
Csr sparse_features(const Features& features, const FeatureScaling& scaling = {},
                    bool keep_gaps = false);

}  // namespace hopvec
