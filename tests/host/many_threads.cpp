#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/dense.hpp"

namespace hopvec::test {
namespace {

// OpenBLAS complains, and may crash, when it runs out of work buffers. The tiles are slow enough to
// be in progress together even on a few cores.
TEST(ManyThreads, DISABLED_SlowProductStaysWithinTheBuffersOfOpenBlas) {
  constexpr int kThreads = 200;
  constexpr std::int64_t kRows = std::int64_t{512} * kThreads;
  constexpr std::int64_t kWidth = 768;
  Context context({.threads = kThreads});
  const HostMatrix<> a{kRows, kWidth, std::vector<float>(kRows * kWidth, 1)};
  auto out = HostMatrix<>::zeros(kRows, kWidth);
  ::testing::internal::CaptureStderr();
  matmul(context, a.view(), a.view().row_block(0, kWidth), out.view());
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  for (std::int64_t row = 0; row < kRows; ++row) ASSERT_EQ(out(row, row % kWidth), kWidth) << row;
}

}  // namespace
}  // namespace hopvec::test
