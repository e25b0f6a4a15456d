#include "tests/processes/ranks.hpp"

namespace hopvec::test {

// NOLINTNEXTLINE(performance-unnecessary-value-param): other back ends change the options.
Context rank_context(ContextOptions options) {
  return Context(options);
}

// MPI joins the CPUs already.
void link_devices(Job& /*job*/) {}

}  // namespace hopvec::test
