#include "host/ops/dense.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using Characteristic = BackendTest;

HostMatrix<> sample(Context& context, const HostMatrix<>& x, float top, std::int64_t width,
                    Layout layout = Layout::Packed) {
  const GuardedMatrix input(context, x, layout);
  GuardedMatrix out(context, random_matrix(x.cols, width, 1), layout);
  characteristic(context, input.view(), top, out.view());
  return out.read();
}

/// Of every size from 1e-9 to 1, as in a wavelet.
HostMatrix<> spread_values(std::int64_t rows, std::int64_t cols) {
  HostMatrix<> x = random_matrix(rows, cols, 2);
  for (float& value : x.values) {
    value = std::copysign(std::pow(1e-9F, std::sqrt(std::abs(value))), value + 0.5F);
  }
  return x;
}

TEST_F(Characteristic, KnownValues) {
  const HostMatrix<> x{3, 2, {1, 0, 1, 0, 0, -2}};
  EXPECT_TRUE(near(sample(tested, x, std::numbers::pi_v<float>, 4),
                   {2, 4, {-2, 2, -4, 0, -2, 0, 0, 0}}, 1e-6));
}

TEST_F(Characteristic, FollowsTheReference) {
  for (const auto& [rows, cols, width] :
       {std::array{1, 1, 1}, {5, 3, 7}, {130, 16, 8}, {70, 35, 2}, {1100, 17, 5}, {3, 2, 300}}) {
    const HostMatrix<> x = spread_values(rows, cols);
    const HostMatrix<> expected = sample(reference, x, 100, width);
    for (const Layout layout : {Layout::Packed, Layout::Padded, Layout::Unaligned}) {
      EXPECT_TRUE(near(sample(tested, x, 100, width, layout), expected, 1e-5)) << rows;
    }
  }
}

TEST_F(Characteristic, FollowsTheReferenceAroundEachSize) {
  const auto expect_parity = [&](int rows, int cols, int width) {
    HostMatrix<> x = spread_values(rows, cols);
    x.values.back() = 0.01F;  // Most elements are too small to be missed.
    EXPECT_TRUE(near(sample(tested, x, 100, width), sample(reference, x, 100, width), 1e-5))
        << rows << " x " << cols << " to " << width;
  };
  // Chunks start, and then reach their limit and grow: at 16,384 rows on a CPU, and twice that on a
  // GPU.
  for (const int rows : around({64, 128, 512, 16384, 32768})) expect_parity(rows, 1, 2);
  for (const int cols : around({4, 8, 16, 256})) expect_parity(3, cols, 2);
  for (const int width : around({2, 256})) expect_parity(3, 1, width);
}

TEST_F(Characteristic, EveryTermOfTheSeriesCounts) {
  // On either side of the largest angle that the series takes. Each sum is one term, so rounding
  // is smaller than the sixth power's part.
  const HostMatrix<> x{1, 4, {0.25F, -0.25F, 0.2501F, 0.1F}};
  EXPECT_TRUE(near(sample(tested, x, 1, 4), sample(reference, x, 1, 4), 5e-8));
}

TEST_F(Characteristic, ManyTinyValuesAddUp) {
  const HostMatrix<> x{40000, 1, std::vector<float>(40000, 0x1p-21F)};
  EXPECT_TRUE(near(sample(tested, x, 1, 2), {1, 2, {0, 40000 * 0x1p-21F}}, 1e-7));
}

TEST_F(Characteristic, ANanStaysInItsColumn) {
  HostMatrix<> x = spread_values(9, 17);
  x(4, 2) = x(0, 16) = std::numeric_limits<float>::quiet_NaN();
  const HostMatrix<> out = sample(tested, x, 100, 3);
  for (int i = 0; i < 17 * 3; ++i) EXPECT_EQ(std::isnan(out.values[i]), i / 3 == 2 || i / 3 == 16);
}

TEST_F(Characteristic, NoRowsGiveZeros) {
  EXPECT_EQ(sample(tested, {0, 2}, 1, 3).values, std::vector<float>(6));
}

TEST_F(Characteristic, SameBitsAtAnyThreadCount) {
  const HostMatrix<> x = spread_values(1600, 3);
  Context serial = tested_context({.threads = 1});
  Context parallel = tested_context({.threads = 3});
  EXPECT_EQ(sample(serial, x, 100, 4).values, sample(parallel, x, 100, 4).values);
}

TEST_F(Characteristic, RefusesBadArguments) {
  Matrix<> x(tested, 3, 3);
  Matrix<> out(tested, 2, 4);
  EXPECT_TRUE(
      fails_with("must be 3 x 4", [&] { characteristic(tested, x.view(), 1, out.view()); }));
  EXPECT_TRUE(
      fails_with("top frequency", [&] { characteristic(tested, x.view(), 0, out.view()); }));
  EXPECT_TRUE(fails_with("overlap", [&] { characteristic(tested, x.view(), 1, x.view()); }));
}

}  // namespace
}  // namespace hopvec::test
