#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hopvec/context.hpp"

namespace hopvec::check {

/// A case's results, on the host. A double holds a float or a node exactly.
using Arrays = std::vector<std::vector<double>>;

/// Its inputs come from the host, so that a fault shows in the family that has it.
struct Case {
  std::string family;
  std::string name;
  double limit = 0;
  std::function<Arrays(Context&)> run;
  ContextOptions modes = {};
};

std::vector<Case> kernel_cases();

}  // namespace hopvec::check
