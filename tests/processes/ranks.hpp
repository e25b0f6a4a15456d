#pragma once

#include "hopvec/context.hpp"

namespace hopvec::test {

/// A context of the back end that this program tests.
Context rank_context(ContextOptions options);
/// Called once the job is joined.
void link_devices();

}  // namespace hopvec::test
