#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>

#include "hopvec/context.hpp"
#include "host/runtime/context_access.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::test {

/// A context of the back end that this program tests, which chooses the device if none is named.
Context tested_context(ContextOptions options = {});

/// Why that back end cannot run on this machine, if it cannot.
std::optional<std::string> reason_to_skip();

inline Context reference_context(const ContextOptions& options = {}) {
  return ContextAccess::wrap(std::make_shared<kernels::ReferenceBackend>(options));
}

/// The fixture of every case. Its context multiplies in strict fp32.
class BackendTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = reason_to_skip()) GTEST_SKIP() << *reason;
    tested = tested_context({.precision = Precision::StrictFp32});
  }

  Context reference = reference_context();
  Context tested = reference;
};

}  // namespace hopvec::test
