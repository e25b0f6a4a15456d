#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "hopvec/hopvec.h"
#include "hopvec/hopvec.hpp"

namespace hopvec::test {

inline ::testing::AssertionResult works(hopvec_status status) {
  if (status == HOPVEC_OK) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << hopvec_last_error();
}

inline ::testing::AssertionResult refused(std::string_view words, hopvec_status status,
                                          hopvec_status expected = HOPVEC_ERROR) {
  const std::string_view message = hopvec_last_error();
  if (status == expected && message.find(words) != std::string_view::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << status << ": " << message;
}

template <typename T>
hopvec_matrix c_view(HostMatrix<T>& matrix) {
  return {matrix.values.data(), matrix.rows, matrix.cols, 0,
          std::is_same_v<T, float>  ? HOPVEC_FLOAT32
          : std::is_same_v<T, Bf16> ? HOPVEC_BFLOAT16
                                    : HOPVEC_INT32};
}

inline hopvec_csr c_view(const Csr& csr) {
  const CsrView view = csr.view();
  return {view.rows,    view.cols,    view.entries, view.offsets,
          view.indices, view.weights, HOPVEC_INT64, HOPVEC_INT32};
}

/// Has a context of each interface, so that C's results can be compared with C++'s.
class CTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const hopvec_context_options options{.struct_size = sizeof options, .deterministic = 1};
    ASSERT_TRUE(works(hopvec_context_create(&options, &context)));
  }
  void TearDown() override { hopvec_context_destroy(context); }

  hopvec_context* context = nullptr;
  Context cpp{{.deterministic = true}};
};

}  // namespace hopvec::test
