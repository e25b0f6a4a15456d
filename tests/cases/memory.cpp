#include <vector>

#include "hopvec/buffer.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Memory = BackendTest;

TEST_F(Memory, CopiesAndZeroesInEveryLayout) {
  const HostMatrix<> values = random_matrix(7, 5, 1);
  for (const Layout layout : {Layout::Packed, Layout::Padded, Layout::Unaligned}) {
    GuardedMatrix from(tested, values, layout);
    GuardedMatrix to(tested, random_matrix(7, 5, 2), Layout::Padded);
    copy(tested, from.view(), to.view());
    zero(tested, from.view());
    EXPECT_EQ(to.read().values, values.values);
    EXPECT_EQ(to_host(tested, to.view()).values, values.values);
    EXPECT_EQ(from.read().values, std::vector<float>(35));
  }
}

TEST_F(Memory, ExceedingTheLimitNamesTheBytesAndLeavesTheContextUsable) {
  Context small = tested_context({.memory_limit = 1 << 20});
  try {
    const Buffer<float> too_large(small, 1 << 20);
    FAIL() << "4 MiB fitted in 1 MiB";
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.bytes_needed(), 4U << 20);
    EXPECT_NE(std::string(error.what()).find("4194304"), std::string::npos);
  }
  const std::vector<float> values{1, 2, 3};
  EXPECT_EQ(to_host(small, Buffer<float>(small, values).view()), values);
  EXPECT_EQ(small.memory().bytes, 0U);
}

TEST_F(Memory, RefusesImpossibleSizes) {
  EXPECT_TRUE(fails_with("cannot allocate", [&] { Matrix<>(tested, 1LL << 40, 1LL << 40); }));
  EXPECT_TRUE(fails_with("cannot allocate", [&] { Buffer<float>(tested, -1); }));
  EXPECT_TRUE(fails_with("out of memory", [&] { Buffer<float>(tested, 1LL << 55); }));
}

}  // namespace
}  // namespace hopvec::test
