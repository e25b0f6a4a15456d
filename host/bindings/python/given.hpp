#pragma once

#include <vector>

#include "host/bindings/python/arrays.hpp"
#include "host/jobs/given.hpp"

namespace hopvec::python {

/// It keeps alive the arrays that it views.
struct HeldInput {
  jobs::Given given;
  std::vector<Array> arrays = {};
};

}  // namespace hopvec::python
