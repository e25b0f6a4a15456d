// The first rank of each machine reads a job's files, and the others use what it has read.
#pragma once

#include <vector>

#include "hopvec/trainer.hpp"
#include "host/distributed/shared_memory.hpp"

namespace hopvec::jobs {

/// Every rank calls it, and each keeper has the data. The graph, dense features and the warm start
/// become views of one copy, and the rest is copied. The result must outlive the last two.
[[nodiscard]] std::vector<Mapping> share_input(Job& job, Dataset& data, WarmStart& start);

}  // namespace hopvec::jobs
