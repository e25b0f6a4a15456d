#pragma once

#include "host/io/entries.hpp"
#include "host/io/input.hpp"

namespace hopvec::io {

bool is_matrix_market(Input& input);

/// Coordinate or array; real, integer or pattern; general, symmetric or skew-symmetric.
Entries read_matrix_market(Input& input, bool negative_values);

}  // namespace hopvec::io
