#pragma once

#include <functional>
#include <span>
#include <vector>

namespace hopvec::analysis {

/// Returns the value at `point`, and fills `gradient`, which has its size.
using Objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

/// L-BFGS with a backtracking line search, for a smooth convex objective that is not negative
/// and is computed in fp32. It stops when the value no longer falls at that precision.
std::vector<double> minimize(const Objective& objective, const std::vector<double>& point);

}  // namespace hopvec::analysis
