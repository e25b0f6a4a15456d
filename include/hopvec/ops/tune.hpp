// Measures which way to aggregate is fastest on a graph and a device.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hopvec/context.hpp"

namespace hopvec {

class AggregationPlan;

struct TunedGather {
  std::int64_t width = 0;
  bool bf16 = false;
  bool backward = false;
  std::string choice = {};  ///< For people to read.
  double speedup = 1;       ///< Over the default, as it was timed.
};

struct TuneOptions {
  bool bf16 = false;  ///< The forward pass will read bf16.
};

/// Times a few ways to run the plan's passes at this width, and keeps the fastest in its topology,
/// for every plan and layer that shares it. No result changes by a bit. It takes about ten calls of
/// each pass and memory for their matrices, and waits for a GPU. A pass that has only one way, or
/// was timed before, is not listed. Throws Error while the stream is being captured.
HOPVEC_API std::vector<TunedGather> tune(Context& context, const AggregationPlan& plan,
                                         std::int64_t width, const TuneOptions& options = {});

}  // namespace hopvec
