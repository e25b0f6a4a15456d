// Sorting walks into partitions, and training the bucket between two.
#include "kernels/common/skipgram_bucket.hpp"

#include <cmath>
#include <random>

#include "host/runtime/access.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/sparse/plan_steps.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using kernels::Visit;
using Buckets = BackendTest;
using Lists = std::vector<std::vector<Visit>>;

HostMatrix<NodeId> random_walks_of(int count, int length, NodeId nodes, int seed) {
  std::mt19937 random(seed);
  auto walks = HostMatrix<NodeId>::zeros(count, length);
  for (int walk = 0; walk < count; ++walk) {
    const int end = walk % 3 == 1 ? 1 + static_cast<int>(random() % length) : length;
    for (int at = 0; at < length; ++at) {
      walks(walk, at) = at < end ? static_cast<NodeId>(random() % nodes) : kNoNode;
    }
  }
  return walks;
}

Lists sorted(Context& context, const HostMatrix<NodeId>& walks, std::uint32_t partitions,
             int window, std::uint32_t shards = 1) {
  const Matrix<NodeId> placed(context, walks.view());
  const std::int64_t groups = kernels::ceil_div(walks.rows, 2);
  Buffer<std::uint64_t> counts(context, std::vector<std::uint64_t>(1 + partitions * groups));
  Buffer<Visit> visits(context, std::vector<Visit>(walks.values.size()));
  kernels::WalkGroups from{placed.view(), 2, groups, partitions, shards, counts.data() + 1};
  run_step(context, kernels::CountVisits{groups, from});
  accumulate_in_place(context, counts.view());
  const auto starts = to_host(context, counts.view());
  from.counts = counts.data();
  run_step(context, kernels::ListVisits{groups, from, 0, window, 7, visits.data()});
  const std::vector<Visit> all = to_host(context, visits.view());
  Lists lists;
  for (std::uint32_t list = 0; list < partitions; ++list) {
    lists.emplace_back(&all[0] + starts[list * groups], &all[0] + starts[(list + 1) * groups]);
  }
  return lists;
}

struct Problem {
  std::vector<Visit> sources;
  std::vector<Visit> targets;
  NodeId rows = 10;
  int width = 8;
  int walk_length = 12;
  int window = 3;
  int negatives = 2;
  float noise_share = 0.3F;
  Layout layout = Layout::Packed;
  bool from_zeros = false;
};

struct Trained {
  HostMatrix<> embeddings;
  HostMatrix<> contexts;
  std::vector<double> totals;
};

Trained train(Context context, const Problem& problem) {
  const auto first = [&](int seed) {
    return problem.from_zeros ? HostMatrix<>::zeros(problem.rows, problem.width)
                              : random_matrix(problem.rows, problem.width, seed);
  };
  GuardedMatrix embeddings(context, first(1), problem.layout);
  GuardedMatrix contexts(context, first(2), problem.layout);
  const Buffer<Visit> sources(context, problem.sources);
  const Buffer<Visit> targets(context, problem.targets);
  Buffer<double> totals(context, std::vector<double>(2));
  std::vector<std::uint32_t> seen(problem.rows + 1);
  seen[1] = 500;  // A hub: row 1 of the embeddings, and row 0 of the contexts.
  const Buffer<std::uint32_t> census(context, seen);
  const NodeDistribution noise(context, std::vector<float>(problem.rows, 1));
  backend_of(context).skipgram_bucket({sources.view(),
                                       targets.view(),
                                       embeddings.view(),
                                       contexts.view(),
                                       totals.data(),
                                       data_of(noise).table(),
                                       problem.noise_share,
                                       {census.data(), census.data() + 1, 1000},
                                       problem.walk_length,
                                       problem.window,
                                       problem.negatives,
                                       0.03F,
                                       5});
  return {embeddings.read(), contexts.read(), to_host(context, totals.view())};
}

void expect_as_reference(const Problem& problem, bool deterministic = false) {
  const Trained expected = train(reference_context({.deterministic = deterministic}), problem);
  const Trained actual = train(tested_context({.deterministic = deterministic}), problem);
  EXPECT_TRUE(near(actual.embeddings, expected.embeddings, 2e-4));
  EXPECT_TRUE(near(actual.contexts, expected.contexts, 2e-4));
  for (const int at : {0, 1}) {
    EXPECT_NEAR(actual.totals[at], expected.totals[at], 1e-4 * (1 + expected.totals[at]));
  }
}

TEST_F(Buckets, ListEachVisitThatHasAPairInOrderWithAShardsListsTogether) {
  const HostMatrix<NodeId> walks{
      3, 4, {5, 2, 9, kNoNode, 1, kNoNode, kNoNode, kNoNode, 4, 1, 3, 6}};
  std::vector<std::vector<std::pair<int, NodeId>>> found;
  for (const auto& list : sorted(tested, walks, 4, 2, 2)) {
    found.emplace_back();
    for (const Visit& visit : list) found.back().emplace_back(visit.place, visit.row());
  }
  const decltype(found) of_partitions_0_2_1_3{
      {{12, 1}}, {{1, 0}, {15, 1}}, {{0, 1}, {2, 2}, {13, 0}}, {{14, 0}}};
  EXPECT_EQ(found, of_partitions_0_2_1_3);
}

// From tables of zeros every term's loss is log 2, so the loss counts the terms' weight.
TEST_F(Buckets, TogetherHoldThePairsAndTheNegativesOfWholeTables) {
  constexpr int kWindow = 3;
  const HostMatrix<NodeId> walks = random_walks_of(90, 12, 30, 1);
  double pairs = 0;
  for (std::int64_t walk = 0; walk < walks.rows; ++walk) {
    for (int a = 0; a < 12 && walks(walk, a) != kNoNode; ++a) {
      for (int b = 0; b < a; ++b) pairs += 2 * kernels::pair_weight(kWindow, a - b);
    }
  }
  std::vector<double> totals(2);
  const Lists lists = sorted(tested, walks, 3, kWindow);
  for (const auto& sources : lists) {
    for (const auto& targets : lists) {
      const Problem problem{.sources = sources,
                            .targets = targets,
                            .width = 1,
                            .noise_share = 1.0F / 3,
                            .from_zeros = true};
      std::ranges::transform(totals, train(tested, problem).totals, totals.begin(), std::plus());
    }
  }
  EXPECT_NEAR(totals[1], pairs, 1e-4 * pairs);
  EXPECT_NEAR(totals[0] / std::log(2) / pairs, 1 + 2, 0.05);
}

TEST_F(Buckets, FollowTheReferenceAtEachWidthAndLayout) {
  const Lists lists = sorted(reference, random_walks_of(18, 12, 20, 2), 2, 3);
  for (const int width : {1, 15, 16, 128, 132}) {
    for (const Layout layout : {Layout::Packed, Layout::Unaligned}) {
      SCOPED_TRACE(width);
      expect_as_reference(
          {.sources = lists[0], .targets = lists[width % 2], .width = width, .layout = layout});
    }
  }
}

TEST_F(Buckets, FollowTheReferenceWhereTilesHaveNoTargetOrAsManyAsCanBe) {
  const Lists sparse = sorted(reference, random_walks_of(150, 12, 400, 3), 40, 1);
  expect_as_reference(
      {.sources = sparse[0], .targets = sparse[1], .window = 1, .noise_share = 0.02F});
  expect_as_reference({.sources = sparse[0], .targets = {}, .noise_share = 1});
  expect_as_reference({.sources = sparse[0], .targets = sparse[1], .negatives = 0});

  // Each source is amid a walk of its own that is all targets.
  Problem crowded{.walk_length = 41, .window = 20, .noise_share = 1};
  for (int walk = 0; walk < 9; ++walk) {
    crowded.sources.push_back({walk * 61 + 20, static_cast<std::uint32_t>(walk) | 3U << 30});
    for (std::uint32_t at = 0; at < 41; ++at) {
      crowded.targets.push_back({static_cast<int>(walk * 61 + at), at % 10});
    }
  }
  expect_as_reference(crowded);
}

TEST_F(Buckets, FindTargetsAfterGapsOfEachSize) {
  Problem problem{.walk_length = 2, .window = 1, .negatives = 0};
  int place = 0;
  for (const int gap : {0, 1, 30, 31, 32, 33, 34, 1055, 1056, 1057, 1058, 33'824, 33'830, 5}) {
    for (int skipped = 0; skipped <= gap; ++skipped) {
      problem.targets.push_back({place += 3, static_cast<std::uint32_t>(skipped % 10)});
    }
    problem.sources.push_back({place + 1, static_cast<std::uint32_t>(gap % 10)});
  }
  problem.sources.push_back({place + 100, 0});
  expect_as_reference(problem);
  EXPECT_EQ(train(tested, problem).totals[1], 14);
}

TEST_F(Buckets, GoInRoundsOfSeveralRunsWhenDeterministic) {
  constexpr NodeId kRows = 700;
  auto walks = random_walks_of(60, 12, 2 * kRows, 4);
  for (std::int64_t walk = 0; walk < walks.rows; ++walk) walks(walk, 0) = 1 + walk % 2;  // Hubs.
  const Lists lists = sorted(reference, walks, 2, 1);
  const Problem problem{.sources = lists[0], .targets = lists[1], .rows = kRows, .window = 1};
  ASSERT_EQ(walks_side_by_side(kernels::BucketArgs{.sources = {nullptr, std::ssize(lists[0])},
                                                   .embeddings = {nullptr, kRows},
                                                   .walk_length = 12,
                                                   .window = 1,
                                                   .negatives = 2},
                               64, true),
            4);
  expect_as_reference(problem, true);
  EXPECT_EQ(train(tested_context({.threads = 3, .deterministic = true}), problem).contexts.values,
            train(tested_context({.threads = 1, .deterministic = true}), problem).contexts.values);
  EXPECT_NEAR(train(tested, problem).totals[1], train(reference, problem).totals[1], 1e-2);
}

}  // namespace
}  // namespace hopvec::test
