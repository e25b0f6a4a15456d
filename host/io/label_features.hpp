// A label among the features would be learnt, and give a score that means nothing.
#pragma once

#include <cstddef>
#include <vector>

#include "host/io/features.hpp"
#include "host/io/labels.hpp"

namespace hopvec::io {

/// Takes out each column of a table that has every labelled node's label, whatever its header and
/// whichever file the labels came from. Returns their places in the layout.
std::vector<std::size_t> leave_out_labels(Features& features, FeatureLayout& layout,
                                          const Labels& labels);

}  // namespace hopvec::io
