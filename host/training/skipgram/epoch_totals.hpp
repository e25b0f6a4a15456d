#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/distributed/job.hpp"

namespace hopvec {

/// The mean loss of a pair, from each rank's totals of skipgram_update, which start again from 0.
inline double take_mean_loss(Context& context, Job& job, Span<double> totals) {
  const std::vector<double> own = to_host(context, totals);
  zero(context, totals);
  job.count({.pairs_trained = std::llround(own[1])});
  const std::vector<double> all = job.totals(own);
  return all[0] / std::max(all[1], 1.0);
}

}  // namespace hopvec
