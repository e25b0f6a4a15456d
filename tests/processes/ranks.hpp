#pragma once

#include "hopvec/context.hpp"
#include "host/distributed/job.hpp"

namespace hopvec::test {

/// A context of the back end that this program tests.
Context rank_context(ContextOptions options);
/// Called once the job is joined.
void link_devices(Job& job);

}  // namespace hopvec::test
