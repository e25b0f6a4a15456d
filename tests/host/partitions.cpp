#include "tests/support/partitions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "host/training/skipgram/partition_plan.hpp"
#include "tests/support/datasets.hpp"

namespace hopvec::test {
namespace {

HostMatrix<> train_in_parts(const Method& method, const Dataset& data, int parts, int threads = 1) {
  Context context({.threads = threads, .deterministic = true});
  const TrainingSetup setup = lone_setup(context, method, data);
  const auto training = make_partitioned_training(setup, plan_with(setup, parts));
  for (std::int64_t step = 0; step < training->steps_per_epoch(); ++step) training->step(step);
  return training->embeddings();
}

TEST(PartitionedTraining, FindsCommunitiesWithTheSameBitsAtAnyThreadCount) {
  const Dataset data = communities({.nodes = 900});
  const Method method = small_deepwalk(16, {20, 6, 3});
  const HostMatrix<> embeddings = train_in_parts(method, data, 1);
  EXPECT_EQ(train_in_parts(method, data, 1, 3).values, embeddings.values);
  EXPECT_GE(neighbor_agreement(embeddings, data.labels), 0.9);
  EXPECT_GE(neighbor_agreement(train_in_parts(method, data, 12), data.labels), 0.9);
}

TEST(PartitionedTraining, IsStableOnAHubALoopAndNodesWithoutEdges) {
  EdgeList edges{4000, {1}, {1}};
  for (NodeId leaf = 2; leaf < 4000; leaf += 2) {
    edges.sources.push_back(0);
    edges.targets.push_back(leaf);
  }
  for (const int parts : {1, 4}) {
    const HostMatrix<> embeddings =
        train_in_parts(small_deepwalk(8, {20, 1, 5}), {Graph(edges)}, parts);
    EXPECT_TRUE(std::ranges::all_of(embeddings.values, [](float x) { return std::abs(x) < 10; }));
  }
}

TEST(PartitionedTraining, TrainsThePairsOfAPartitionThatNoEdgeLeadsTo) {
  // Every edge goes from an even node to an odd one, as from users to items.
  EdgeList edges{.nodes = 40, .directed = true};
  for (NodeId user = 0; user < edges.nodes; user += 2) {
    edges.sources.push_back(user);
    edges.targets.push_back(user + 1);
  }
  Context context;
  const Method method = small_deepwalk(8, {2, 16, 1});
  const Dataset data{Graph(edges)};
  const TrainingSetup setup = lone_setup(context, method, data);
  const auto training = make_partitioned_training(setup, plan_with(setup, 2));
  training->step(0);
  training->step(1);  // The items' embeddings meet the users' contexts.
  auto contexts = HostMatrix<>::zeros(40, 8);
  training->state().at("contexts").spread.gather_on_first(0, contexts.view());
  EXPECT_TRUE(std::ranges::any_of(contexts.values, [](float value) { return value != 0; }));
  EXPECT_TRUE(std::isfinite(training->end_epoch(1)));
}

}  // namespace
}  // namespace hopvec::test
