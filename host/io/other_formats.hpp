#pragma once

#include "host/io/input.hpp"
#include "host/io/sample.hpp"

namespace hopvec::io {

/// Throws Error, naming the format, if what should be a table is JSON, Parquet or Arrow. A given
/// delimiter says that text is a table, however it starts.
void refuse_other_formats(Input& input, const TextOptions& options);

}  // namespace hopvec::io
