// The test links of evaluate: from a file, or held out of the graph.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/analysis/rankings.hpp"
#include "host/jobs/input_flags.hpp"

namespace hopvec::jobs {

struct TestFlags {
  TableFile test{"--test", "The test edges, laid out as --input; otherwise some are held out"};
  TableFile filter{"--filter",
                   "More true edges, such as a validation set, that count as no mistakes"};

  std::vector<Flag> flags(GraphFlags& graph);
  /// Takes any test links out of the loaded data, and reports how many there are of each kind.
  analysis::LinkParts split(const GraphFlags& graph, LoadedData& loaded, double share,
                            std::uint64_t seed, Report& report) const;
};

}  // namespace hopvec::jobs
