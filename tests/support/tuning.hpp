#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "host/runtime/context_access.hpp"

namespace hopvec::test {

/// Calls `check` as the context is, then under each other candidate of an operation's choices.
template <typename Check>
void for_each_tuning(Context& context, std::string_view operation, const Check& check) {
  check();
  kernels::Backend& backend = backend_of(context);
  for (const kernels::TuningChoice& choice : backend.tuning_choices()) {
    if (!choice.name.starts_with(operation)) continue;
    for (const int candidate : choice.candidates) {
      if (candidate == choice.value) continue;
      SCOPED_TRACE(::testing::Message() << choice.name << " = " << candidate);
      backend.tune(choice.name, candidate);
      check();
    }
    backend.tune(choice.name, choice.value);
  }
}

}  // namespace hopvec::test
