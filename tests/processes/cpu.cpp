#include "tests/processes/ranks.hpp"

namespace hopvec::test {

Context rank_context(ContextOptions options) {
  return Context(options);
}

// MPI joins the CPUs already.
void link_devices() {}

}  // namespace hopvec::test
