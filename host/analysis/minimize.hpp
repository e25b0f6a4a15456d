#pragma once

#include <functional>
#include <vector>

namespace hopvec::analysis {

/// Returns the value at `point`, and fills `gradient`, which has its size.
using Objective =
    std::function<double(const std::vector<double>& point, std::vector<double>& gradient)>;

/// L-BFGS (Liu and Nocedal, 1989) with a backtracking line search, for a smooth convex objective
/// that is computed in fp32. It stops when the value no longer falls at that precision.
std::vector<double> minimize(const Objective& objective, std::vector<double> point);

}  // namespace hopvec::analysis
