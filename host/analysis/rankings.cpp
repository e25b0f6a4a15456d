#include "host/analysis/rankings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/analysis/draws.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::analysis {
namespace {

std::int64_t test_size(std::size_t links, double share) {
  return std::max<std::int64_t>(1, std::llround(share * static_cast<double>(links)));
}

std::vector<std::int64_t> degrees(const LinkSpace& space, std::span<const Link> links) {
  std::vector<std::int64_t> counts(space.nodes);
  for (const Link& link : links) {
    if (link.head == link.tail) continue;
    ++counts[link.head];
    ++counts[link.tail];
  }
  return counts;
}

std::vector<Link> joined(std::vector<Link> first, std::span<const Link> second) {
  const auto has_ends = [](const Link& link) {
    return link.head != kNoNode && link.tail != kNoNode;
  };
  std::ranges::copy_if(second, std::back_inserter(first), has_ends);
  return first;
}

double discount(std::int64_t place) {
  return 1 / std::log2(static_cast<double>(place) + 2);
}

}  // namespace

std::vector<bool> random_test(const LinkSpace& space, std::span<const Link> links, double share,
                              std::uint64_t seed) {
  std::vector<std::int64_t> left = degrees(space, links);
  std::vector<std::size_t> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  Draws(seed).shuffle(order);
  std::vector<bool> held(links.size());
  std::int64_t count = 0;
  for (const std::size_t place : order) {
    const auto [head, relation, tail] = links[place];
    const auto reverse = std::ranges::lower_bound(links, Link{tail, relation, head});
    const bool has_reverse =
        !space.loops && reverse != links.end() && *reverse == Link{tail, relation, head};
    const int taken = has_reverse ? 2 : 1;
    if (count >= test_size(links.size(), share)) break;
    if (held[place] || head == tail || std::min(left[head], left[tail]) <= taken) continue;
    held[place] = true;
    if (has_reverse) held[reverse - links.begin()] = true;
    left[head] -= taken;
    left[tail] -= taken;
    count += taken;
  }
  require(count > 0, "no edge can be held out without a node losing its last one");
  return held;
}

std::vector<bool> latest_test(std::span<const double> times, double share) {
  std::vector<double> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  require(sorted.front() < sorted.back(), "every edge has the same time, so none is the latest");
  const double first = std::max(sorted[sorted.size() - test_size(times.size(), share)],
                                *std::ranges::upper_bound(sorted, sorted.front()));
  std::vector<bool> held(times.size());
  std::transform(times.begin(), times.end(), held.begin(),
                 [&](double time) { return time >= first; });
  return held;
}

ListScores score_lists(LinkScorer scorer, const LinkParts& parts, std::int64_t k) {
  const std::vector<std::int64_t> trained = degrees(parts.space, parts.train);
  std::vector<std::int64_t> wanted(parts.space.nodes);
  for (const Link& link : parts.test) {
    if (link.head != kNoNode) ++wanted[link.head];
    if (link.tail != kNoNode && parts.space.symmetric) ++wanted[link.tail];
  }
  std::vector<Question> questions;
  for (NodeId node = 0; node < parts.space.nodes; ++node) {
    if (wanted[node] > 0 && trained[node] > 0) questions.push_back({node});
  }
  require(!questions.empty(), "no node has both a training edge and a test edge");
  const KnownAnswers right(parts.space, questions, joined({}, parts.test));
  ListScores sums{.lists = std::ssize(questions)};
  const auto add = [&](std::size_t question, std::span<const NodeId> answers, auto /*scores*/) {
    const std::int64_t count = wanted[questions[question].node];
    double best_gain = 0;
    for (std::int64_t place = 0; place < std::min(count, k); ++place) best_gain += discount(place);
    bool is_first = true;
    for (std::int64_t place = 0; place < std::ssize(answers); ++place) {
      if (!std::ranges::binary_search(right.to(questions[question]), answers[place])) continue;
      sums.recall += 1.0 / static_cast<double>(count);
      sums.ndcg += discount(place) / best_gain;
      if (std::exchange(is_first, false)) sums.mrr += 1.0 / static_cast<double>(place + 1);
    }
  };
  scorer.best(questions, {parts.space, questions, joined(parts.train, parts.others)}, k, add);
  for (double* sum : {&sums.recall, &sums.ndcg, &sums.mrr}) *sum /= static_cast<double>(sums.lists);
  return sums;
}

LinkScorer popularity(Context& context, const LinkParts& parts) {
  HostMatrix<> counts{parts.space.nodes, 1, std::vector<float>(parts.space.nodes, 1)};
  for (const Link& link : parts.train) {
    ++counts(link.tail, 0);
    if (parts.space.symmetric) ++counts(link.head, 0);
  }
  return {context, parts.space, Decoder::Dot, Matrix<>(context, counts.view())};
}

RankScores score_ranks(LinkScorer scorer, const LinkParts& parts) {
  const std::vector<Link> seen = joined({}, parts.test);
  std::vector<Question> questions;
  std::vector<NodeId> answers;
  for (const bool for_head : {false, true}) {
    for (const Link& link : seen) {
      questions.push_back({for_head ? link.tail : link.head, link.relation, for_head});
      answers.push_back(for_head ? link.head : link.tail);
    }
  }
  const KnownAnswers known(parts.space, questions, joined(joined(parts.train, seen), parts.others));
  const double share = 0.5 / static_cast<double>(parts.test.size());
  RankScores scores;
  for (const double rank : scorer.ranks(questions, answers, known)) {
    scores.mrr += rank >= 1 ? share / rank : 0;
    for (std::size_t i = 0; i < kHitsAt.size(); ++i)
      scores.hits[i] += rank <= kHitsAt[i] ? share : 0;
  }
  return scores;
}

}  // namespace hopvec::analysis
