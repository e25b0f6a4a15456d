#include "host/ops/dense.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "kernels/common/shuffle.hpp"
#include "kernels/cpu/sparse_gradient.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/sizes.hpp"

namespace hopvec::test {
namespace {

using Dense = BackendTest;

constexpr std::array kLayouts{Layout::Packed, Layout::Padded, Layout::Unaligned};
constexpr std::array kActivations{Activation::Identity, Activation::Relu, Activation::Tanh,
                                  Activation::Sigmoid};

TEST_F(Dense, MatmulGivesAKnownProduct) {
  const Matrix<> a(tested, HostMatrix<>{2, 3, {1, 2, 3, 4, 5, 6}}.view());
  const Matrix<> b(tested, HostMatrix<>{3, 1, {1, 10, 100}}.view());
  Matrix<> out(tested, 2, 1);
  matmul(tested, a.view(), b.view(), out.view());
  EXPECT_EQ(to_host(tested, out.view()).values, (std::vector<float>{321, 654}));
  matmul(tested, a.view().col_block(0, 0), b.view().row_block(0, 0), out.view());
  EXPECT_EQ(to_host(tested, out.view()).values, (std::vector<float>{0, 0}));
  EXPECT_TRUE(
      fails_with("inner dimensions", [&] { matmul(tested, a.view(), a.view(), out.view()); }));
}

/// The bits of `variant` are the options.
void expect_product(Context& reference, Context& tested, int rows, int cols, int depth,
                    int variant) {
  const MatmulOptions how{(variant & 1) != 0, (variant & 2) != 0, (variant & 4) != 0};
  const auto run = [&](Context& context) {
    const Layout layout = kLayouts[variant % 3];
    GuardedMatrix a(context,
                    how.transpose_a ? random_matrix(depth, rows, 1) : random_matrix(rows, depth, 1),
                    layout);
    GuardedMatrix b(
        context, how.transpose_b ? random_matrix(cols, depth, 2) : random_matrix(depth, cols, 2));
    GuardedMatrix out(context, random_matrix(rows, cols, 3), layout);
    matmul(context, a.view(), b.view(), out.view(), how);
    return out.read();
  };
  EXPECT_TRUE(near(run(tested), run(reference), 1e-4))
      << rows << " x " << cols << " x " << depth << ", variant " << variant;
}

TEST_F(Dense, MatmulMatchesTheReferenceAcrossTilesAndSlices) {
  for (const auto& [rows, cols, depth] : {std::tuple{5, 3, 7},
                                          {1030, 5, 3},
                                          {2, 1030, 3},
                                          {3, 5, 3100},
                                          {19, 33, 17},
                                          {2, 17, 1300}}) {
    for (int variant = 0; variant < 8; ++variant) {
      expect_product(reference, tested, rows, cols, depth, variant);
    }
  }
}

TEST_F(Dense, MatmulMatchesTheReferenceAroundEachTileAndSlice) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU leaves tiles to cuBLAS";
  constexpr int kSliceDepth = 640;
  for (const int variant : {0, 7}) {
    for (const int rows : around({8, 512})) expect_product(reference, tested, rows, 3, 2, variant);
    for (const int cols : around({8, 16, 1024}))
      expect_product(reference, tested, 2, cols, 17, variant);
    for (const int depth : around({16, 2 * kSliceDepth})) {
      expect_product(reference, tested, 2, 17, depth, variant);
    }
    // The most that a thin product transposes.
    for (const int cols : around({4096 / 16}))
      expect_product(reference, tested, 2, cols, 16, variant);
  }
  for (const int depth : around({64 * kSliceDepth}))
    expect_product(reference, tested, 1, 1, depth, 0);
}

TEST_F(Dense, AWeightGradientBehindReluMatchesTheReferenceAroundEachTile) {
  if (tested.device().kind != DeviceKind::Cpu) GTEST_SKIP() << "a GPU skips no zeros";
  const HostMatrix<> x = random_matrix(577, 129, 1);
  HostMatrix<> gradient = random_matrix(577, 257, 2);
  for (float& value : gradient.values) value = std::max(value, 0.0F);
  const auto expect_parity = [&](int rows, int inputs, int outputs) {
    const auto run = [&](Context& context) {
      GuardedMatrix out(context, random_matrix(inputs, outputs, 3));
      weight_gradient(context, x.view().row_block(0, rows).col_block(0, inputs),
                      gradient.view().row_block(0, rows).col_block(0, outputs), Activation::Relu,
                      out.view());
      return out.read();
    };
    EXPECT_TRUE(near(run(tested), run(reference), 1e-4))
        << rows << " x " << inputs << " x " << outputs;
  };
  for (const int rows : around({512, 544, 576})) expect_parity(rows, 48, 16);
  // A panel is 52 floats without vectors, 104 with AVX2 and 128 with AVX-512.
  for (const int inputs : around({48, 52, 104, 128})) expect_parity(512, inputs, 16);
  for (const int outputs : around({16, 256})) expect_parity(512, 48, outputs);
}

TEST_F(Dense, AWeightGradientBehindReluMatchesTheReference) {
  int turn = 0;
  for (const auto& [inputs, outputs, rows] :
       {std::tuple{48, 16, 512}, {100, 19, 2001}, {131, 17, 577}, {49, 259, 520}, {515, 16, 513}}) {
    const Layout layout = kLayouts[++turn % 3];
    HostMatrix<> gradient = random_matrix(rows, outputs, 2);
    for (float& value : gradient.values) value = std::abs(value) < 0.25F * turn - 0.25F ? 0 : value;
    gradient(rows - 1, outputs - 1) = 3;
    const auto run = [&, m = inputs](Context& context) {
      GuardedMatrix x(context, random_matrix(gradient.rows, m, 1), layout);
      GuardedMatrix z_gradient(context, gradient, layout);
      GuardedMatrix out(context, random_matrix(m, gradient.cols, 3), layout);
      weight_gradient(context, x.view(), z_gradient.view(), Activation::Relu, out.view(),
                      turn % 2 == 0);
      return out.read();
    };
    const HostMatrix<> actual = run(tested);
    EXPECT_TRUE(near(actual, run(reference), 1e-4)) << inputs;
    if (tested.device().kind != DeviceKind::Cpu) continue;
    EXPECT_TRUE(kernels::cpu::can_skip_zeros<float>(
        {{nullptr, rows, inputs}, {}, {nullptr, inputs, outputs}, {.transpose_a = true}, true}));
    Context five = tested_context({.threads = 5});
    EXPECT_EQ(run(five).values, actual.values);
  }
}

TEST_F(Dense, ANaNInAGradientBehindReluShows) {
  auto gradient = HostMatrix<>::zeros(600, 16);
  gradient(70, 3) = std::numeric_limits<float>::quiet_NaN();
  const Matrix<> x(tested, random_matrix(600, 48, 1).view());
  Matrix<> out(tested, 48, 16);
  weight_gradient(tested, x.view(), Matrix<>(tested, gradient.view()).view(), Activation::Relu,
                  out.view());
  const HostMatrix<> result = to_host(tested, out.view());
  EXPECT_TRUE(std::isnan(result(47, 3)));
  EXPECT_EQ(std::ranges::count(result.values, 0.0F), 48 * 15);
}

struct Activated {
  HostMatrix<> y;
  HostMatrix<> z_gradient;
  std::vector<float> bias_gradient;
};

Activated activate_both_ways(Context& context, Epilogue epilogue, const HostMatrix<>& z,
                             const HostMatrix<>& bias, const HostMatrix<>& y_gradient,
                             Layout layout = Layout::Packed) {
  GuardedMatrix y(context, z, layout);
  GuardedMatrix gradient(context, y_gradient, layout);
  const Buffer<float> device_bias(context, bias.values);
  Buffer<float> norms(context, z.rows);
  Buffer<float> bias_gradient(context, z.cols);
  activate(context, epilogue, y.view(), device_bias.view(), norms.view());
  activate_backward(context, epilogue, y.view(), norms.view(), gradient.view(), gradient.view(),
                    bias_gradient.view());
  return {y.read(), gradient.read(), to_host(context, bias_gradient.view())};
}

TEST_F(Dense, EpilogueMatchesTheReference) {
  int turn = 0;
  for (const auto& [rows, cols] : {std::pair{1, 1}, {70, 7}, {3, 16}, {35, 133}}) {
    for (int variant = 0; variant < 8; ++variant) {
      const Epilogue epilogue{kActivations[variant / 2], variant % 2 == 1};
      const auto run = [&, n = rows, d = cols](Context& context) {
        return activate_both_ways(context, epilogue, random_matrix(n, d, 1), random_matrix(1, d, 2),
                                  random_matrix(n, d, 3), kLayouts[turn % 3]);
      };
      const Activated actual = run(tested);
      const Activated expected = run(reference);
      SCOPED_TRACE(turn++);
      EXPECT_TRUE(near(actual.y, expected.y, 1e-5));
      EXPECT_TRUE(near(actual.z_gradient, expected.z_gradient, 1e-5));
      EXPECT_TRUE(near(actual.bias_gradient, expected.bias_gradient, 1e-5));
    }
  }
}

TEST_F(Dense, EpilogueMatchesTheReferenceAroundEachSize) {
  const auto expect_parity = [&](int rows, int cols) {
    SCOPED_TRACE(::testing::Message() << rows << " x " << cols);
    const auto run = [&](Context& context) {
      return activate_both_ways(context, {Activation::Tanh, true}, random_matrix(rows, cols, 1),
                                random_matrix(1, cols, 2), random_matrix(rows, cols, 3));
    };
    const Activated actual = run(tested);
    const Activated expected = run(reference);
    EXPECT_TRUE(near(actual.y, expected.y, 1e-5));
    EXPECT_TRUE(near(actual.z_gradient, expected.z_gradient, 1e-5));
    EXPECT_TRUE(near(actual.bias_gradient, expected.bias_gradient, 1e-5));
  };
  for (const int cols : around_powers_of_two(4, 128)) expect_parity(2, cols);
  for (const int rows : around_powers_of_two(8, 64)) expect_parity(rows, 8);
  for (const int rows : around({kCpuBlockWork / 512})) expect_parity(rows, 512);
}

TEST_F(Dense, BiasGradientSumsEveryRowAroundEachNumberOfChunks) {
  // A GPU's chunks have 32 rows. They fill a warp, and then reach their limit and grow.
  for (const int rows : around({32 * 32, 32 * 1024})) {
    const Matrix<> ones(tested, HostMatrix<>{rows, 1, std::vector<float>(rows, 1)}.view());
    Matrix<> z_gradient(tested, rows, 1);
    Buffer<float> sum(tested, 1);
    activate_backward(tested, {}, ones.view(), {}, ones.view(), z_gradient.view(), sum.view());
    EXPECT_EQ(to_host(tested, sum.view())[0], rows);
  }
}

TEST_F(Dense, EpilogueGradientsMatchFiniteDifferences) {
  const HostMatrix<> z{2, 3, {0.9F, -0.7F, 0.4F, 0.6F, 1.2F, -0.5F}};
  const HostMatrix<> bias{1, 3, {0.1F, -0.1F, 0.2F}};
  const HostMatrix<> weights = random_matrix(2, 3, 4);
  for (int variant = 0; variant < 8; ++variant) {
    const Epilogue epilogue{kActivations[variant / 2], variant % 2 == 1};
    const auto loss = [&](const HostMatrix<>& at_z, const HostMatrix<>& at_bias) {
      return inner_product(activate_both_ways(reference, epilogue, at_z, at_bias, weights).y,
                           weights);
    };
    const Activated actual = activate_both_ways(tested, epilogue, z, bias, weights);
    const auto by_z = numeric_gradient([&](const auto& at) { return loss(at, bias); }, z);
    const auto by_bias = numeric_gradient([&](const auto& at) { return loss(z, at); }, bias);
    EXPECT_TRUE(near(actual.z_gradient, by_z, 1e-3)) << variant;
    EXPECT_TRUE(near(actual.bias_gradient, by_bias.values, 1e-3)) << variant;
  }
}

TEST_F(Dense, NormalisingGivesUnitRowsAndLeavesZeroRows) {
  const Activated result =
      activate_both_ways(tested, {Activation::Relu, true}, {2, 2, {3, 4, -1, -2}}, {1, 2, {0, 0}},
                         {2, 2, {0, 0, 1, 1}});
  EXPECT_TRUE(near(result.y, {2, 2, {0.6F, 0.8F, 0, 0}}, 1e-6));
  EXPECT_EQ(result.z_gradient.values, std::vector<float>(4, 0));
}

TEST_F(Dense, ActivationsSaturateAndLetNanShow) {
  const HostMatrix<> z{1, 3, {-200, 200, std::numeric_limits<float>::quiet_NaN()}};
  const std::array<std::vector<float>, 4> expected{{{-200, 200}, {0, 200}, {-1, 1}, {0, 1}}};
  for (std::size_t i = 0; i < kActivations.size(); ++i) {
    const auto y = activate_both_ways(tested, {kActivations[i]}, z, {1, 3, {0, 0, 0}}, z).y.values;
    EXPECT_TRUE(near(std::span(y).first(2), expected[i], 1e-6)) << i;
    EXPECT_TRUE(std::isnan(y[2])) << i;
  }
}

HostMatrix<> dropped(Context& context, const HostMatrix<>& x, const RandomKey& key,
                     Layout layout = Layout::Packed) {
  GuardedMatrix values(context, x, layout);
  dropout(context, values.view(), values.view(), 0.25F, key);
  return values.read();
}

TEST_F(Dense, DropoutHasOneMaskForAKeyAtAnyLayout) {
  const HostMatrix<> x = random_matrix(301, 37, 1);
  const HostMatrix<> expected = dropped(reference, x, {7, 1, {2}});
  for (const Layout layout : kLayouts) {
    EXPECT_EQ(dropped(tested, x, {7, 1, {2}}, layout).values, expected.values);
  }
  for (const RandomKey& other : {RandomKey{8, 1, {2}}, {7, 2, {2}}, {7, 1, {3}}}) {
    EXPECT_NE(dropped(tested, x, other).values, expected.values);
  }
  Buffer<std::uint64_t> counter(tested, std::vector<std::uint64_t>{0});
  advance(tested, counter.view());
  EXPECT_EQ(dropped(tested, x, {7, 1, {1, counter.view()}}).values, expected.values);
}

TEST_F(Dense, AKeyedRowHasItsMaskWhereverItIs) {
  std::vector<NodeId> keys(301);
  for (NodeId row = 0; row < 301; ++row) keys[row] = row % 100 - 1;
  for (const int width : {1, 36, 37, 64, 600}) {
    const HostMatrix<> ones{301, width, std::vector<float>(std::size_t{301} * width, 1)};
    const auto masks = [&](Context& context, Layout layout) {
      GuardedMatrix values(context, ones, layout);
      dropout<float>(context, values.view(), values.view(), 0.5F, {7},
                     Buffer<NodeId>(context, keys).view());
      return values.read().values;
    };
    const std::vector<float> expected = masks(reference, Layout::Packed);
    for (const Layout layout : kLayouts) EXPECT_EQ(masks(tested, layout), expected) << width;
    const auto repeats_after = [&](std::ptrdiff_t rows) {
      return std::equal(expected.begin() + rows * width, expected.end(), expected.begin());
    };
    EXPECT_TRUE(repeats_after(100));
    EXPECT_FALSE(repeats_after(1));
    EXPECT_NEAR(std::ranges::count(expected, 0.0F) / (301.0 * width), 0.5, 0.2 / std::sqrt(width));
  }
}

TEST_F(Dense, DropoutDropsItsShareAndRescalesTheRest) {
  const auto values = dropped(tested, {200, 200, std::vector<float>(40000, 3)}, {1}).values;
  const auto zeros = std::ranges::count(values, 0.0F);
  EXPECT_NEAR(zeros, 10000, 4 * std::sqrt(40000 * 0.25 * 0.75));
  EXPECT_EQ(zeros + std::ranges::count(values, 4.0F), 40000);
  EXPECT_TRUE(fails_with("below 1", [&] { dropout(tested, {}, {}, 1, {}); }));
}

TEST_F(Dense, FillIsUniformAndTheSameOnEveryBackEnd) {
  const auto filled = [](Context& context, Layout layout) {
    GuardedMatrix out(context, HostMatrix<>::zeros(999, 7), layout);
    fill_uniform(context, out.view(), 2, {5});
    return out.read();
  };
  const HostMatrix<> values = filled(tested, Layout::Unaligned);
  EXPECT_EQ(values.values, filled(reference, Layout::Packed).values);
  EXPECT_NEAR(std::ranges::min(values.values), -2, 0.01);
  EXPECT_NEAR(std::ranges::max(values.values), 2, 0.01);
  EXPECT_NEAR(inner_product(values, values) / (999 * 7), 4.0 / 3, 0.06);
}

TEST_F(Dense, ScaledSumWorksInPlaceAtAnyLayout) {
  const HostMatrix<> x = random_matrix(450, 37, 1);
  const HostMatrix<> y = random_matrix(450, 37, 2);
  HostMatrix<> expected = x;
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    expected.values[i] = 2 * x.values[i] - 0.5F * y.values[i];
  }
  for (const Layout layout : kLayouts) {
    GuardedMatrix sum(tested, y, layout);
    scaled_sum(tested, 2, GuardedMatrix(tested, x).view(), -0.5F, sum.view(), sum.view());
    EXPECT_EQ(sum.read().values, expected.values);
  }
}

TEST_F(Dense, GatherTakesRowsAndZeroesThoseOutOfRange) {
  const Matrix<> x(tested, HostMatrix<>{3, 2, {1, 2, 3, 4, 5, 6}}.view());
  const Buffer<NodeId> rows(tested, std::vector<NodeId>{2, kNoNode, 0, 3});
  GuardedMatrix out(tested, random_matrix(4, 2, 1), Layout::Unaligned);
  gather_rows(tested, x.view(), rows.view(), out.view());
  gather_rows(tested, x.view().col_block(0, 1), rows.view(), out.view().col_block(1, 1));
  EXPECT_EQ(out.read().values, (std::vector<float>{5, 5, 0, 0, 1, 1, 0, 0}));
  gather_rows(tested, x.view(), rows.view(), out.view());
  EXPECT_EQ(out.read().values, (std::vector<float>{5, 6, 0, 0, 1, 2, 0, 0}));
}

TEST_F(Dense, ScatterAddsToEachColumnsRowsAndSkipsThoseOutOfRange) {
  const Matrix<> x(tested, HostMatrix<>{2, 3, {1, 2, 3, 4, 5, 6}}.view());
  const Matrix<NodeId> rows(tested, HostMatrix<NodeId>{2, 3, {0, 2, 3, 1, 0, kNoNode}}.view());
  GuardedMatrix out(tested, {3, 3, std::vector<float>(9, 10)}, Layout::Unaligned);
  scatter_add(tested, x.view(), rows.view(), out.view());
  EXPECT_EQ(out.read().values, (std::vector<float>{11, 15, 10, 14, 10, 10, 10, 12, 10}));
  scatter_add(tested, x.view().col_block(1, 2), rows.view().col_block(1, 2),
              out.view().col_block(0, 2));
  EXPECT_EQ(out.read().values, (std::vector<float>{16, 15, 10, 14, 10, 10, 12, 12, 10}));
}

TEST_F(Dense, LogRatioIsCutOffAtZeroAndIgnoresVanishingMeans) {
  const HostMatrix<> x = random_matrix(450, 37, 1);
  std::vector<float> means{0, 1e-40F};
  while (means.size() < 37) means.push_back(0.01F * static_cast<float>(means.size()));
  auto expected = HostMatrix<>::zeros(450, 37);
  for (std::int64_t r = 0; r < 450; ++r) {
    for (std::int64_t c = 2; c < 37; ++c) {
      expected(r, c) = std::log(std::max(x(r, c) / means[c] / 3, 1.0F));
    }
  }
  for (const Layout layout : {Layout::Packed, Layout::Unaligned}) {
    GuardedMatrix values(tested, x, layout);
    log_ratio(tested, values.view(), Buffer<float>(tested, means).view(), 3, values.view());
    EXPECT_TRUE(near(values.read(), expected, 1e-6));
  }
}

TEST_F(Dense, WavesTakeTheMultiplesOfEachAngleInTurn) {
  const std::vector<double> amplitudes{2, 0, 0.5};
  const HostMatrix<double> angles{3, 2, {0.1, 7, 1, 1, 0, -2}};
  for (const std::int64_t turns : {1, 2}) {
    for (const std::int64_t width : {1, 8, 11}) {
      auto expected = HostMatrix<>::zeros(3, width);
      for (std::int64_t r = 0; r < 3; ++r) {
        for (std::int64_t c = 0; c < width; ++c) {
          const std::int64_t multiple = 1 + c / 2 / turns;
          const double angle = angles(r, c / 2 % turns) * static_cast<double>(multiple);
          expected(r, c) =
              static_cast<float>(amplitudes[r] * (c % 2 == 0 ? std::cos(angle) : std::sin(angle)));
        }
      }
      GuardedMatrix out(tested, random_matrix(3, width, 1), Layout::Unaligned);
      waves(tested, Buffer<double>(tested, amplitudes).view(),
            Matrix<double>(tested, angles.view()).view().col_block(0, turns), out.view());
      EXPECT_TRUE(near(out.read(), expected, 1e-6));
    }
  }
}

TEST_F(Dense, AnActivationsChangeIsWhatItAdds) {
  const HostMatrix<> z = random_matrix(450, 37, 1);
  const HostMatrix<> before = random_matrix(450, 37, 2);
  HostMatrix<> after = z;
  HostMatrix<> added = z;
  for (std::size_t i = 0; i < z.values.size(); ++i) {
    after.values[i] = std::tanh(z.values[i]);
    added.values[i] = after.values[i] - before.values[i];
  }
  for (const Layout layout : {Layout::Packed, Layout::Unaligned}) {
    GuardedMatrix y(tested, before, layout);
    GuardedMatrix change(tested, z, layout);
    activate_change(tested, Activation::Tanh, GuardedMatrix(tested, z).view(), y.view(),
                    change.view());
    EXPECT_TRUE(near(y.read(), after, 1e-6));
    EXPECT_TRUE(near(change.read(), added, 1e-6));
  }
}

// On CUDA a row has 8 lanes, a warp 4 rows and a block 32. A CPU's block has 16384 elements.
TEST_F(Dense, TheLongestRowIsFoundWhereverItIs) {
  Buffer<float> length(tested, std::vector<float>{1e9F});
  const auto longest = [&](const HostMatrix<>& x) {
    longest_row(tested, GuardedMatrix(tested, x, Layout::Unaligned).view(), length.view());
    return to_host(tested, length.view())[0];
  };
  for (const auto& [rows, cols] :
       {std::pair{1, 1}, {3, 7}, {4, 8}, {5, 9}, {31, 8}, {32, 9}, {33, 7}, {129, 128}}) {
    for (const int row : {0, rows - 1}) {
      HostMatrix<> x = random_matrix(rows, cols, 1);
      std::fill_n(x.view().row(row), cols, -2);
      EXPECT_FLOAT_EQ(longest(x), 2 * std::sqrt(static_cast<float>(cols)));
      x(rows - 1 - row, cols - 1) = std::numeric_limits<float>::quiet_NaN();
      EXPECT_TRUE(std::isnan(longest(x)));
    }
  }
  longest_row(tested, {}, length.view());
  EXPECT_EQ(to_host(tested, length.view())[0], 0);
}

TEST_F(Dense, AShuffleGivesTheSerialOrder) {
  for (const int count : {0, 1, 2, 3, 255, 256, 257, 258, 3000}) {
    std::vector<NodeId> items(count);
    std::iota(items.begin(), items.end(), 7);
    Buffer<NodeId> out(tested, count);
    for (const std::uint64_t seed : {1, 2, 3}) {
      shuffle(tested, Buffer<NodeId>(tested, items).view(), seed, out.view());
      std::vector<NodeId> expected = items;
      kernels::shuffle_in_place(std::span(expected),
                                kernels::philox_key(seed, kernels::Purpose::Shuffle));
      EXPECT_EQ(to_host(tested, out.view()), expected);
    }
  }
}

TEST_F(Dense, ElementWiseOperationsMatchTheReferenceAroundEachSize) {
  const auto expect_parity = [&](int rows, int cols) {
    const HostMatrix<> values = random_matrix(rows, cols, 1);
    std::vector<NodeId> reversed(rows);
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const auto run = [&](Context& context) {
      GuardedMatrix x(context, values);
      GuardedMatrix y(context, values, Layout::Padded);
      Matrix<Bf16> halves(context, rows, cols);
      fill_uniform(context, y.view(), 1, {1});
      scaled_sum(context, 2, x.view(), 1, y.view(), y.view());
      gather_rows(context, y.view(), Buffer<NodeId>(context, reversed).view(), x.view());
      convert(context, x.view(), halves.view());
      convert(context, halves.view(), y.view());
      dropout(context, x.view(), x.view(), 0.25F, {2});
      return std::pair{x.read().values, y.read().values};
    };
    EXPECT_TRUE(run(tested) == run(reference)) << rows << " x " << cols;
  };
  // Vectors, draws, and blocks of elements or of draws.
  for (const int size : around_powers_of_two(2, kCpuBlockWork)) {
    expect_parity(1, size);
    if (size < 64) expect_parity(3, size);
  }
  for (const int cols : around({8, 16}, 4)) expect_parity(3, cols);
  for (const int rows : around({kCpuBlockWork / 64})) expect_parity(rows, 64);
}

TEST_F(Dense, Bf16RoundsTiesToEven) {
  GuardedMatrix values(tested, {2, 2, {1 + 0x1p-8F, 1 + 0x3p-8F, -2.5F, 1 + 0x1.1p-8F}},
                       Layout::Unaligned);
  Matrix<Bf16> narrow(tested, 2, 2);
  convert(tested, values.view(), narrow.view());
  convert(tested, narrow.view(), values.view());
  EXPECT_EQ(values.read().values, (std::vector<float>{1, 1 + 0x1p-6F, -2.5F, 1 + 0x1p-7F}));
}

}  // namespace
}  // namespace hopvec::test
