#pragma once

#include <memory>

#include "hopvec/ops/aggregate.hpp"
#include "host/distributed/split_rows.hpp"

namespace hopvec {

/// This rank's rows of what plan_of() makes of a square matrix, which is on the host and has sorted
/// rows. To its callers it is square too: they pass only their own rows.
AggregationPlan split_plan(Context& context, CsrView whole, std::shared_ptr<SplitRows> split,
                           AggregationPlanOptions options, bool for_attention = false);

}  // namespace hopvec
