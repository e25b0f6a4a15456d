// Turning a job away, before it starts, for the memory that it would need.
#pragma once

#include <string>

#include "hopvec/context.hpp"

namespace hopvec {

/// Its figures are those of a whole job, and not of one allocation.
class Refusal : public OutOfMemory {
 public:
  Refusal(const std::string& message, double bytes);
};

/// What the context's limit leaves, which is infinite if there is none.
double room_in(const Context& context);

}  // namespace hopvec
