// Checks the frequencies of steps against probabilities worked out from node2vec's definition, on a
// dense matrix and with none of the sampler's code.
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "tests/support/backend_test.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/walks.hpp"

namespace hopvec::test {
namespace {

class Law {
 public:
  Law(CsrView rows, WalkBias bias)
      : weights_(HostMatrix<double>::zeros(rows.rows, rows.cols)), bias_(bias) {
    for (std::int64_t row = 0; row < rows.rows; ++row) {
      for (std::int64_t entry = rows.offsets[row]; entry < rows.offsets[row + 1]; ++entry) {
        weights_(row, rows.indices[entry]) += rows.weights == nullptr ? 1 : rows.weights[entry];
      }
    }
  }

  /// The probability of each next node, and last that of padding.
  [[nodiscard]] std::vector<double> after(NodeId previous, NodeId here) const {
    std::vector<double> shares(weights_.cols + 1);
    double total = 0;
    for (NodeId next = 0; here != kNoNode && next < weights_.cols; ++next) {
      shares[next] = weights_(here, next) / divisor(previous, next);
      total += shares[next];
    }
    if (total == 0) shares.back() = total = 1;
    for (double& share : shares) share /= total;
    return shares;
  }

 private:
  [[nodiscard]] double divisor(NodeId previous, NodeId next) const {
    if (previous == kNoNode) return 1;
    if (next == previous) return bias_.p;
    return weights_(previous, next) > 0 ? 1 : bias_.q;
  }

  HostMatrix<double> weights_;
  WalkBias bias_;
};

/// Pearson's statistic, summed over independent tables.
class ChiSquare {
 public:
  /// Pools neighbouring cells until each expects enough for the test to hold.
  void add(const std::vector<double>& counts, const std::vector<double>& shares) {
    constexpr double kLeastExpected = 8;
    double total = 0;
    for (const double count : counts) total += count;
    double expected = 0;
    double seen = 0;
    double rest = total;
    for (std::size_t cell = 0; cell < counts.size(); ++cell) {
      if (shares[cell] == 0) impossible_ += counts[cell];
      expected += shares[cell] * total;
      rest -= shares[cell] * total;
      seen += counts[cell];
      const bool last = cell + 1 == counts.size();
      if (last || (expected >= kLeastExpected && rest >= kLeastExpected)) {
        statistic_ += (seen - expected) * (seen - expected) / expected;
        freedom_ += last ? 0 : 1;
        expected = seen = 0;
      }
    }
  }

  /// A true law fails about once in three million (Wilson and Hilferty's approximation, at 5
  /// sigma).
  [[nodiscard]] ::testing::AssertionResult fits() const {
    if (impossible_ > 0) return ::testing::AssertionFailure() << impossible_ << " impossible steps";
    if (freedom_ == 0) return ::testing::AssertionFailure() << "too few steps to judge";
    const double variance = 2 / (9 * freedom_);
    const double limit = freedom_ * std::pow(1 - variance + 5 * std::sqrt(variance), 3);
    return ::testing::AssertionResult(statistic_ <= limit)
           << "chi-square is " << statistic_ << " with " << freedom_ << " degrees of freedom";
  }

 private:
  double statistic_ = 0;
  double freedom_ = 0;
  double impossible_ = 0;
};

::testing::AssertionResult fit(const std::vector<double>& counts,
                               const std::vector<double>& shares) {
  ChiSquare test;
  test.add(counts, shares);
  return test.fits();
}

/// Tests the steps that follow each pair of nodes.
::testing::AssertionResult obeys(const HostMatrix<NodeId>& walks, CsrView rows, WalkBias bias) {
  std::map<std::pair<NodeId, NodeId>, std::vector<double>> tables;
  for (std::int64_t walk = 0; walk < walks.rows; ++walk) {
    for (std::int64_t col = 1; col < walks.cols; ++col) {
      auto& counts = tables[{col > 1 ? walks(walk, col - 2) : kNoNode, walks(walk, col - 1)}];
      counts.resize(rows.rows + 1);
      ++counts.at(walks(walk, col) == kNoNode ? rows.rows : walks(walk, col));
    }
  }
  const Law law(rows, bias);
  ChiSquare test;
  for (const auto& [pair, counts] : tables) test.add(counts, law.after(pair.first, pair.second));
  return test.fits() << " for p=" << bias.p << ", q=" << bias.q;
}

class WalkLaw : public BackendTest {
 protected:
  /// The reference walks the many steps that a sharp test needs, and the tested back end must
  /// agree with the first of them exactly.
  void expect_lawful(CsrView rows, WalkBias bias, std::int64_t walks = 2000) {
    auto many = walks_of(reference, rows, {.walks = walks, .length = 12, .bias = bias});
    EXPECT_TRUE(obeys(many, rows, bias));
    const auto few = walks_of(tested, rows, {.walks = 100, .length = 12, .bias = bias});
    many.values.resize(few.values.size());
    EXPECT_EQ(few.values, many.values);
  }
};

const std::vector<WalkBias> kBiases{{1, 1},    {0.5, 2},    {2, 0.5},    {0.25, 1}, {4, 1},
                                    {100, 50}, {100, 0.01}, {0.01, 100}, {1, 100}};

TEST_F(WalkLaw, WeightsOfOneAndThreeGiveAQuarterAndThreeQuarters) {
  Csr rows = csr_of(3, {{1, 2}, {}, {}});
  rows.weights = {1, 3};
  for (const WalkBias bias : {WalkBias{}, WalkBias{0.5, 2}}) {
    const auto walks = walks_of(tested, rows.view(), {4000, 2, bias, std::vector<NodeId>(4000)});
    std::vector<double> counts(3);
    for (std::int64_t walk = 0; walk < walks.rows; ++walk) ++counts.at(walks(walk, 1));
    EXPECT_TRUE(fit(counts, {0, 0.25, 0.75}));
  }
}

TEST_F(WalkLaw, BiasGivesFourTwoAndOneSeventhsAtEveryDepthFromUnsortedRows) {
  const Csr rows = csr_of(4, {{2, 1}, {3, 0, 2}, {1, 0}, {1}});
  const auto walks = walks_of(tested, rows.view(), {4000, 8, {0.5, 2}, std::vector<NodeId>(4000)});
  for (const int depth : {0, 2, 3, 4, 5}) {  // Node 0 cannot be one step from itself.
    std::vector<double> counts(4);
    for (std::int64_t walk = 0; walk < walks.rows; ++walk) {
      if (walks(walk, depth) == 0 && walks(walk, depth + 1) == 1) {
        ++counts.at(walks(walk, depth + 2));
      }
    }
    EXPECT_TRUE(fit(counts, {4.0 / 7, 0, 2.0 / 7, 1.0 / 7})) << "at depth " << depth;
  }
}

TEST_F(WalkLaw, TheTestNoticesASlightlyWrongBias) {
  const Csr rows = csr_of(4, {{2, 1}, {3, 0, 2}, {1, 0}, {1}});
  const auto walks = walks_of(tested, rows.view(), {2000, 12, {0.5, 2}});
  EXPECT_TRUE(obeys(walks, rows.view(), {0.5, 2}));
  EXPECT_FALSE(obeys(walks, rows.view(), {0.6, 2}));
  EXPECT_FALSE(obeys(walks, rows.view(), {0.5, 2.6}));
}

TEST_F(WalkLaw, HoldsWithLoopsRepeatsOneWayEdgesAndDeadEnds) {
  for (std::uint32_t seed = 0; seed < kBiases.size(); ++seed) {
    const Csr rows = random_csr({.rows = 9, .cols = 9, .hub_rows = {20}, .seed = seed});
    expect_lawful(rows.view(), kBiases[seed]);
  }
}

TEST_F(WalkLaw, HoldsWithUnevenAndZeroWeights) {
  for (std::uint32_t seed = 0; seed < kBiases.size(); ++seed) {
    Csr rows = random_csr(
        {.rows = 14, .cols = 14, .hub_rows = {30, 30, 30}, .weighted = true, .seed = seed});
    for (std::size_t entry = 0; entry < rows.weights.size(); ++entry) {
      rows.weights[entry] *= static_cast<float>(entry % 5 * (entry % 5));
    }
    expect_lawful(rows.view(), kBiases[seed]);
  }
}

/// A ring of 24 nodes, joined at distances up to `reach` that are 1 modulo `pitch`, and a few at 2.
Csr ring(int reach, int pitch, bool weighted) {
  constexpr NodeId kNodes = 24;
  std::vector<std::vector<NodeId>> neighbours(kNodes);
  for (NodeId node = 0; node < kNodes; ++node) {
    for (NodeId other = 0; other < kNodes; ++other) {
      const int apart = std::min(std::abs(node - other), kNodes - std::abs(node - other));
      if ((apart <= reach && apart % pitch == 1 % pitch) || (apart == 2 && node % 3 == 0)) {
        neighbours[node].push_back(other);
      }
    }
  }
  Csr rows = csr_of(kNodes, neighbours);
  for (std::size_t entry = 0; weighted && entry < rows.indices.size(); ++entry) {
    rows.weights.push_back(static_cast<float>(1 + entry % 4));
  }
  return rows;
}

// In these two, rows are too long for the plan to weigh, and most steps run out of trials.
TEST_F(WalkLaw, HoldsWhereFewNeighboursAreShared) {
  for (const bool weighted : {false, true}) {
    expect_lawful(ring(11, 2, weighted).view(), {30, 40}, 8000);
  }
}

TEST_F(WalkLaw, HoldsWhereNearlyAllNeighboursAreShared) {
  for (const bool weighted : {false, true}) {
    expect_lawful(ring(12, 1, weighted).view(), {0.3, 0.01}, 8000);
    expect_lawful(ring(11, 1, weighted).view(), {0.3, 0.05}, 8000);
  }
}

TEST_F(WalkLaw, HoldsOnHubs) {
  for (const NodeId hubs : {1, 2}) {
    for (const bool weighted : {false, true}) {
      const Graph graph = hubs_and_leaves(hubs, 40, weighted);
      for (const WalkBias bias : {WalkBias{100, 0.01}, {100, 100}, {2, 0.5}}) {
        expect_lawful(graph.outgoing(), bias);
      }
    }
  }
}

}  // namespace
}  // namespace hopvec::test
