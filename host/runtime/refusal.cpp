#include "host/runtime/refusal.hpp"

#include <algorithm>
#include <limits>

#include "host/runtime/context_access.hpp"

namespace hopvec {

Refusal::Refusal(const std::string& message, double bytes)
    : OutOfMemory("out of memory: " + message, static_cast<std::size_t>(std::min(bytes, 0x1p63))) {}

double room_in(const Context& context) {
  const std::size_t limit = backend_of(context).options().memory_limit;
  return limit == 0 ? std::numeric_limits<double>::infinity()
                    : static_cast<double>(limit - context.memory().bytes);
}

}  // namespace hopvec
