// Skip-gram on tensor cores, which only CUDA has.
#include "kernels/common/skipgram_pieces.hpp"

#include <algorithm>
#include <functional>

#include "hopvec/trainer.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/reference/skipgram_waves.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/skipgram.hpp"

namespace hopvec::test::skipgram {
namespace {

using kernels::kPiecePositions;
using SkipGramPieces = BackendTest;

/// A value that falls near a tie can round to either bf16 neighbour, which are 2^-8 apart.
constexpr double kSameEstimator = 0x1p-8;
/// Beside fp32, both factors of every term are rounded.
constexpr double kBesideFp32 = 0x1p-6;

/// Some cards have too little shared memory for more than 128 columns.
int widest_piece() {
  const int bytes = kernels::cuda::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  return bytes < 131 << 10 ? 128 : kernels::kWidestPieceRow;
}

Context waves(int most_blocks = 1) {
  return ContextAccess::wrap(std::make_shared<kernels::WaveBackend>(most_blocks));
}

/// The largest difference, as a share of the largest step.
double step_error(const HostMatrix<>& actual, const HostMatrix<>& expected,
                  const HostMatrix<>& before) {
  double error = 0;
  double step = 0;
  for (std::size_t i = 0; i < before.values.size(); ++i) {
    if (!std::isfinite(actual.values[i])) return INFINITY;
    error = std::max<double>(error, std::abs(actual.values[i] - expected.values[i]));
    step = std::max<double>(step, std::abs(expected.values[i] - before.values[i]));
  }
  return error / step;
}

void expect_steps(const Problem& problem, const Context& oracle, double tolerance) {
  const Result expected = run(oracle, problem);
  const Result actual = run(tested_context(), problem);
  EXPECT_LT(step_error(actual.embeddings, expected.embeddings, problem.embeddings), tolerance);
  EXPECT_LT(step_error(actual.contexts, expected.contexts, problem.contexts), tolerance);
  EXPECT_NEAR(actual.loss, expected.loss, tolerance / 4 * expected.loss);
  EXPECT_NEAR(actual.pairs, expected.pairs, 1e-5 * expected.pairs);
}

/// Under 200 nodes there is one block, whose steps come in one order.
void expect_parity(const Problem& problem) {
  expect_steps(problem, waves(), kSameEstimator);
}

/// With one node for all negatives and a tiny rate, neither the draws nor the order of steps
/// matter. So the result is that of the fp32 estimator, which knows nothing of pieces.
void expect_each_pair_once(const std::vector<int>& lengths, int window, int nodes = 150) {
  Problem problem = random_problem({.nodes = nodes,
                                    .walks = static_cast<int>(lengths.size()),
                                    .length = std::ranges::max(lengths)},
                                   {.window = window, .negatives = 1, .learning_rate = 2e-6F});
  std::minstd_rand random(window);
  for (int walk = 0; walk < problem.walks.rows; ++walk) {
    for (int i = 0; i < problem.walks.cols; ++i) {
      problem.walks(walk, i) = i == lengths[walk] ? kNoNode : random() % nodes;
    }
  }
  problem.noise.assign(nodes, 0);
  problem.noise[7] = 1;
  // A table of zeros shows such small steps unrounded. Among the contexts, the one negative's step
  // would dwarf the others, so they are stepped without it.
  for (const auto table : {&Problem::embeddings, &Problem::contexts}) {
    Problem zeroed = problem;
    std::ranges::fill((zeroed.*table).values, 0.0F);
    const auto stepped = table == &Problem::embeddings ? &Result::embeddings : &Result::contexts;
    zeroed.options.negatives = table == &Problem::embeddings ? 1 : 0;
    const Result expected = run(reference_context(), zeroed);
    const Result actual = run(tested_context(), zeroed);
    EXPECT_LT(step_error(actual.*stepped, expected.*stepped, zeroed.*table), kBesideFp32);
    EXPECT_NEAR(actual.pairs, expected.pairs, 1e-5 * expected.pairs);
    EXPECT_NEAR(actual.loss, expected.loss, 1e-3 * expected.loss);
  }
}

TEST_F(SkipGramPieces, MatchTheWavesAtTheDefaultSizes) {
  expect_parity(random_problem({.nodes = 150, .length = 80, .width = 128},
                               {.learning_rate_drop = 0.01F, .seed = 3, .first_walk = 1LL << 40}));
}

TEST_F(SkipGramPieces, MatchTheWavesAtAnyWidthAndLayout) {
  std::uint32_t seed = 0;
  for (const int width :
       {1, 15, 16, 17, 32, 36, 60, 63, 64, 65, 68, 127, 128, 129, 132, 255, 256}) {
    if (width > widest_piece()) break;
    SCOPED_TRACE(::testing::Message() << "width " << width);
    Problem problem = random_problem({.nodes = 99, .width = width, .seed = ++seed}, {.seed = seed});
    problem.layout = std::array{Layout::Packed, Layout::Padded}[seed % 2];
    problem.totals = seed % 5 != 0;
    expect_parity(problem);
  }
  for (const int width : {64, 128, widest_piece()}) {
    Problem problem = random_problem({.length = 40, .width = width}, {.negatives = 6});
    problem.layout = Layout::Unaligned;
    expect_parity(problem);
  }
}

TEST_F(SkipGramPieces, MatchTheWavesWithAnyNegatives) {
  // From no pass to three, whose last has one, two or three bands.
  for (const int negatives : {0, 1, 2, 4, 5, 6, 10, 11}) {
    SCOPED_TRACE(::testing::Message() << negatives << " negatives");
    expect_parity(random_problem({.nodes = 120, .walks = 1, .length = 90},
                                 {.window = 3, .negatives = negatives}));
  }
}

TEST_F(SkipGramPieces, MatchTheWavesOnWalksThatShareAndSpanPieces) {
  Problem problem = random_problem({.nodes = 199, .walks = 7, .length = 100},
                                   {.learning_rate = 0.02F, .learning_rate_drop = 0.004F});
  for (const auto& [walk, length] : {std::pair{0, 9}, {1, 1}, {3, 0}, {4, 30}, {6, 2}}) {
    problem.walks(walk, length) = walk % 2 == 0 ? kNoNode : 199;
  }
  expect_parity(problem);
}

TEST_F(SkipGramPieces, ReachTheFarthestPairsOfTheWidestWindow) {
  // Each position has its own node and its own column, so each pair has its own element of a step.
  constexpr int kLength = 100;
  constexpr int kWindow = kernels::kWidestPieceWindow;
  Problem problem{HostMatrix<NodeId>::zeros(1, kLength), HostMatrix<>::zeros(kLength, kLength),
                  HostMatrix<>::zeros(kLength, kLength)};
  problem.options = {.window = kWindow, .negatives = 0, .learning_rate = 0x1p-20F};
  for (int i = 0; i < kLength; ++i) problem.walks(0, i) = i;
  for (const auto& [ones, stepped] : {std::pair{&Problem::contexts, &Result::embeddings},
                                      {&Problem::embeddings, &Result::contexts}}) {
    Problem marked = problem;
    for (int i = 0; i < kLength; ++i) (marked.*ones)(i, i) = 1;
    HostMatrix<> steps = run(tested_context(), marked).*stepped;
    for (int i = 0; i < kLength * kLength; ++i) {
      const int apart = std::abs(i / kLength - i % kLength);
      const int windows = apart == 0 ? 0 : std::max(0, kWindow + 1 - apart);
      ASSERT_NEAR(steps.values[i] * 0x1p21F * kWindow, windows, 1e-3) << i;
    }
  }
}

TEST_F(SkipGramPieces, TrainEachPairOnceInWalksOfAnyLength) {
  for (const int window : {1, 10, 15, kernels::kWidestPieceWindow}) {
    const int two_pieces = 2 * kPiecePositions - window;
    for (const int length : {2, 79, 80, 81, two_pieces, two_pieces + 1}) {
      SCOPED_TRACE(::testing::Message() << "window " << window << ", length " << length);
      expect_each_pair_once({length}, window);
    }
  }
}

TEST_F(SkipGramPieces, TrainEachPairOnceWhereverAPieceFillsUp) {
  // The second walk is cut only if more than two windows of it fit.
  for (const int first : {59, 60, 61}) expect_each_pair_once({first, 30}, 10);
  for (const int second : {39, 40, 41}) expect_each_pair_once({40, second, 3}, 2);
  for (const int walks : {31, 32, 33}) {
    expect_each_pair_once(std::vector(walks, 2), 1);
    std::vector<int> lengths(walks, 1);
    lengths.push_back(90);
    expect_each_pair_once(lengths, 4);
  }
}

TEST_F(SkipGramPieces, BlocksTrainEachPairOnceBetweenThem) {
  std::minstd_rand random(1);
  for (const int nodes : {199, 200, 300, 2000}) {
    std::vector<int> lengths(19);
    for (int& length : lengths) length = static_cast<int>(random() % (random() % 3 == 0 ? 130 : 9));
    expect_each_pair_once(lengths, 1 + static_cast<int>(random() % 16), nodes);
  }
}

TEST_F(SkipGramPieces, BlocksCapTheRateOfWhatOthersHold) {
  // While one table is zeros the other stands still, so the second block reads it as the first
  // did. With every score near 0, the steps of the zeros are then those of a wave.
  Problem problem = random_problem({.nodes = 200, .walks = 2, .length = 80}, {.learning_rate = 1});
  problem.noise[1] = 1000;
  for (const auto& [zeros, small] : {std::pair{&Problem::embeddings, &Problem::contexts},
                                     {&Problem::contexts, &Problem::embeddings}}) {
    Problem faint = problem;
    std::ranges::fill((faint.*zeros).values, 0.0F);
    for (float& value : (faint.*small).values) value *= 1e-3F;
    const Result expected = run(waves(2), faint);
    const Result actual = run(tested_context(), faint);
    const auto stepped = zeros == &Problem::embeddings ? &Result::embeddings : &Result::contexts;
    EXPECT_LT(step_error(actual.*stepped, expected.*stepped, faint.*zeros), kSameEstimator);
  }
}

TEST_F(SkipGramPieces, TheCensusSamplesTheWalksThatHaveAPair) {
  const int twice = 2 * kernels::piece_census_walks(2);
  for (const int paired : {twice - 1, twice}) {
    // Odd and even walks share no node, so the blocks' order does not matter. Node 1 is on the odd
    // ones, which a census of every second walk misses.
    Problem problem = random_problem({.nodes = 200, .walks = paired + 50, .length = 2},
                                     {.window = 1, .negatives = 0, .learning_rate = 0.02F});
    for (int walk = 0; walk < problem.walks.rows; ++walk) {
      problem.walks(walk, 0) = walk % 2 == 1 ? 1 : 2 + walk % 90;
      problem.walks(walk, 1) = walk < paired ? 100 + walk % 100 : kNoNode;
    }
    expect_steps(problem, waves(2), kSameEstimator);
  }
}

TEST_F(SkipGramPieces, FindCommunities) {
  const Dataset data = communities();
  Method method = deepwalk();
  method.encoder = LookupEncoder{16, true};
  method.similarity = WalkSimilarity{20, 12, 3};
  Context context = tested_context();
  Trainer trainer(context, method, data);
  trainer.fit();
  EXPECT_GE(neighbor_agreement(trainer.embeddings(), data.labels), 0.9);
}

// On a card the star fills every multiprocessor, and its centre's steps are really stale.
TEST_F(SkipGramPieces, AStarStaysStableAtAnyRate) {
  const int blocks = 2 * kernels::cuda::device_attribute(cudaDevAttrMultiProcessorCount, 0);
  Problem problem = random_problem(
      {.nodes = 100 * blocks, .walks = blocks * std::min(blocks / 2, 50), .length = 80},
      {.learning_rate = 100});
  for (std::size_t i = 0; i < problem.walks.values.size(); i += 2) problem.walks.values[i] = 0;
  problem.noise[0] = 100;
  const Result result = run(tested_context(), problem);
  EXPECT_TRUE(near(result.embeddings, HostMatrix<>::zeros(100 * blocks, 8), 5));
  EXPECT_LT(result.loss / result.pairs, 6 * std::log(2.0));  // That of zeros.
}

TEST_F(SkipGramPieces, NeverReadOrTrainPadding) {
  expect_padding_untrained(tested_context(), 1);
}

TEST_F(SkipGramPieces, LeaveWiderRowsWiderWindowsAndExactModesToFp32) {
  const auto is_fp32 = [&](int width, int window, const ContextOptions& options) {
    const Problem problem = random_problem({.walks = 1, .width = width}, {.window = window});
    return near(run(tested_context(options), problem).contexts, run(reference, problem).contexts,
                2e-5);
  };
  EXPECT_FALSE(is_fp32(widest_piece(), 16, {}));
  EXPECT_TRUE(is_fp32(widest_piece() + 1, 16, {}));
  EXPECT_TRUE(is_fp32(128, 17, {}));
  EXPECT_TRUE(is_fp32(8, 10, {.deterministic = true}));
  EXPECT_TRUE(is_fp32(8, 10, {.precision = Precision::StrictFp32}));
}

}  // namespace
}  // namespace hopvec::test::skipgram
