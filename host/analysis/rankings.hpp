// How well test links are ranked among all that could have been.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "host/model/link_scorer.hpp"

namespace hopvec::analysis {

/// Marks a share of the links at random. Each node keeps one, and a plain link goes with its
/// reverse. Throws Error if none can be spared.
std::vector<bool> random_test(const LinkSpace& space, std::span<const Link> links, double share,
                              std::uint64_t seed);
/// Marks about that share, the latest. Links of one time stay together.
std::vector<bool> latest_test(std::span<const double> times, double share);

/// A test link may have kNoNode for an end, and is then never found.
struct LinkParts {
  LinkSpace space;
  std::vector<Link> train = {};
  std::vector<Link> test = {};
  std::vector<Link> others = {};  ///< Also true, and so no mistakes.
};

/// Each is a mean over the nodes that have both training and test links, of their k best others.
struct ListScores {
  double recall = 0;
  double ndcg = 0;
  double mrr = 0;
  std::int64_t lists = 0;
};
ListScores score_lists(LinkScorer scorer, const LinkParts& parts, std::int64_t k);
/// Ranks by the number of training links.
LinkScorer popularity(Context& context, const LinkParts& parts);

inline constexpr std::array kHitsAt{1, 3, 10};

/// Over both ends of each test link, among the nodes that make no other true link.
struct RankScores {
  double mrr = 0;
  std::array<double, kHitsAt.size()> hits = {};
};
RankScores score_ranks(LinkScorer scorer, const LinkParts& parts);

}  // namespace hopvec::analysis
