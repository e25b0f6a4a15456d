#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/analysis/classify.hpp"
#include "host/analysis/links.hpp"
#include "host/analysis/minimize.hpp"
#include "host/analysis/node_split.hpp"
#include "host/graph/generate.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::analysis {
namespace {

using test::fails_with;

Csr one_label_each(const std::vector<NodeId>& classes, std::int64_t count) {
  Csr labels{std::ssize(classes), count, {0}, classes};
  for (std::int64_t node = 1; node <= labels.rows; ++node) labels.offsets.push_back(node);
  return labels;
}

TEST(Minimize, FindsTheBottomOfANarrowValley) {
  const auto valley = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 2 * (x[0] - 3);
    gradient[1] = 2000 * (x[1] + 1);
    return std::pow(x[0] - 3, 2) + 1000 * std::pow(x[1] + 1, 2);
  };
  const std::vector<double> bottom = minimize(valley, {0, 0});
  EXPECT_NEAR(bottom[0], 3, 1e-6);
  EXPECT_NEAR(bottom[1], -1, 1e-6);
}

TEST(Minimize, EndsWithTheObjectivesError) {
  int calls = 0;
  const auto failing = [&](std::span<const double> x, std::span<double> gradient) {
    if (++calls == 3) throw Error("interrupted");
    gradient[0] = 4 * std::pow(x[0], 3);
    return std::pow(x[0], 4);
  };
  EXPECT_TRUE(fails_with("interrupted", [&] { minimize(failing, {5}); }));
  EXPECT_EQ(calls, 3);
}

TEST(Classification, GivesEachNodeAsManyLabelsAsItHas) {
  // True: {0, 1} and {0}. Predicted: {0, 2} and {0}. The classes' F1 are 1, 0, 0 and 0.
  const Csr labels{2, 4, {0, 2, 3}, {0, 1, 0}};
  const HostMatrix<> scores{2, 4, {3, 1, 2, 0, 5, 4, 4, 0}};
  const F1 f1 = score_top_labels(scores, labels, std::vector<NodeId>{0, 1});
  EXPECT_DOUBLE_EQ(f1.micro, 2.0 / 3);
  EXPECT_DOUBLE_EQ(f1.macro, 0.25);
}

TEST(Classification, FindsASignalAndOnlyWhereThereIsOne) {
  Context context;
  const auto community = planted_partition({.nodes = 600, .communities = 3}).community;
  const Csr labels = one_label_each(community, 3);
  const Split split = random_split(labels, 0.5, 0, 1);
  for (const Classifier classifier : {Classifier::OneVsRest, Classifier::Softmax}) {
    const auto micro = [&](float signal) {
      return classify_nodes(context, community_features(community, 90, signal, 1), labels, split,
                            classifier)
          .micro;
    };
    EXPECT_GT(micro(1), 0.99);
    EXPECT_LT(micro(0), 0.45);
  }
}

TEST(RandomSplit, DealsEachLabelledNodeOnce) {
  const Csr labels{6, 1, {0, 1, 1, 2, 3, 4, 5}, {0, 0, 0, 0, 0}};
  const Split split = random_split(labels, 0.6, 0.2, 3);
  EXPECT_EQ(split.train.size(), 3);
  EXPECT_EQ(split.validation.size(), 1);
  std::multiset<NodeId> all;
  for (const auto& part : {split.train, split.validation, split.test}) {
    all.insert(part.begin(), part.end());
  }
  EXPECT_EQ(all, std::multiset<NodeId>({0, 2, 3, 4, 5}));
  EXPECT_TRUE(fails_with("none to train on", [&] { random_split(labels, 0.1, 0, 0); }));
}

TEST(LinkSplit, NoPairOfAFiveCycleIsInTwoParts) {
  const EdgeList both_ways{5, {0, 1, 2, 3, 4, 1, 2, 3, 4, 0}, {1, 2, 3, 4, 0, 0, 1, 2, 3, 4}};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    EdgeList edges = both_ways;
    edges.directed = seed % 2 == 1;
    const LinkSplit split = split_links(Graph(edges), {0.4, 5, seed});
    std::set<NodePair> pairs;
    std::set<NodeId> with_edge;
    for (std::size_t edge = 0; edge < split.train.sources.size(); ++edge) {
      pairs.emplace(std::minmax(split.train.sources[edge], split.train.targets[edge]));
      with_edge.insert({split.train.sources[edge], split.train.targets[edge]});
    }
    EXPECT_EQ(pairs.size(), 3);
    EXPECT_EQ(with_edge.size(), 5);
    EXPECT_EQ(split.test.size(), 2);
    for (const auto& part : {split.test, split.negatives}) {
      for (const auto& [a, b] : part) EXPECT_TRUE(a < b && pairs.emplace(a, b).second);
    }
    EXPECT_EQ(pairs.size(), 10);
  }
  EXPECT_TRUE(fails_with("only 5 pairs", [&] { split_links(Graph(both_ways), {0.2, 6}); }));
  EXPECT_TRUE(fails_with("only 2 could", [&] { split_links(Graph(both_ways), {0.8}); }));
}

TEST(LinkScores, CountTiesAsHalfForAucAndAsMissesForHits) {
  const std::vector<float> positives = {3, 2, 0};
  EXPECT_DOUBLE_EQ(rank_links(positives, {2, 1}, 1).auc, 3.5 / 6);
  EXPECT_DOUBLE_EQ(rank_links(positives, {2, 1}, 1).hits, 1.0 / 3);
  EXPECT_DOUBLE_EQ(rank_links(positives, {2, 1}, 2).hits, 2.0 / 3);

  Context context;
  const HostMatrix<> vectors{3, 2, {1, 2, 3, 4, 5, 6}};
  EXPECT_EQ(pair_scores(context, vectors.view(), std::vector<NodePair>{{0, 1}, {1, 2}}),
            std::vector<float>({11, 39}));
}

}  // namespace
}  // namespace hopvec::analysis
