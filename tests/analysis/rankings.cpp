#include "host/analysis/rankings.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace hopvec::analysis {
namespace {

TEST(Rankings, ListsHaveKnownScores) {
  // Both users rank the items 2 to 6 in that order.
  const HostMatrix<> vectors{7, 1, {1, 1, 5, 4, 3, 2, 1}};
  const LinkParts parts{.space = {7, 2},
                        .train = {{0, 0, 2}, {1, 0, 6}},
                        .test = {{0, 0, 4}, {0, 0, kNoNode}, {1, 0, 2}, {kNoNode, 0, 2}}};
  Context context;
  const ListScores scores =
      score_lists({context, parts.space, Decoder::Dot, vectors.view()}, parts, 2);
  const double second = 1 / std::log2(3.0);
  EXPECT_EQ(scores.lists, 2);
  EXPECT_DOUBLE_EQ(scores.recall, (0.5 + 1) / 2);
  EXPECT_DOUBLE_EQ(scores.mrr, (0.5 + 1) / 2);
  EXPECT_DOUBLE_EQ(scores.ndcg, (second / (1 + second) + 1) / 2);
  EXPECT_DOUBLE_EQ(score_lists(popularity(context, parts), parts, 1).recall, 0.5);
}

TEST(Rankings, AConstantModelScoresAsChanceAmongWhatIsNotKnown) {
  const auto zeros = HostMatrix<>::zeros(9, 2);
  const LinkParts parts{.space = {.nodes = 9, .loops = true},
                        .train = {{0, 0, 2}, {0, 1, 4}},
                        .test = {{0, 0, 1}},
                        .others = {{0, 0, 3}}};
  Context context;
  const RankScores scores =
      score_ranks({context, parts.space, Decoder::DistMult, zeros.view(), zeros.view()}, parts);
  EXPECT_DOUBLE_EQ(scores.mrr, (1 / 4.0 + 1 / 5.0) / 2);  // Among 7 tails, and 9 heads.
  EXPECT_EQ(scores.hits, (std::array<double, 3>{0, 0, 1}));
}

TEST(Rankings, TheLatestLinksAreHeldOutWithThoseOfTheirTime) {
  const std::vector<double> times{5, 1, 9, 5, 2};
  EXPECT_EQ(latest_test(times, 0.4), (std::vector{true, false, true, true, false}));
  EXPECT_EQ(latest_test(times, 0.99), (std::vector{true, false, true, true, true}));
}

}  // namespace
}  // namespace hopvec::analysis
