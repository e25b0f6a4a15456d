#include "kernels/common/candidates.hpp"

#include <set>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

double dot(const float* a, const float* b, std::int64_t width) {
  double sum = 0;
  for (std::int64_t c = 0; c < width; ++c) sum += double{a[c]} * b[c];
  return sum;
}

void add_scaled(double factor, const float* row, std::int64_t width, double* sums) {
  for (std::int64_t c = 0; c < width; ++c) sums[c] += factor * row[c];
}

void store(const std::vector<double>& sums, MatrixView<float> to) {
  for (std::int64_t row = 0; row < to.rows; ++row) {
    std::copy_n(sums.begin() + row * to.cols, to.cols, to.row(row));
  }
}

struct Scored {
  float score;
  NodeId candidate;
};

/// Best first. `kept` is listed even if the query leaves it out.
std::vector<Scored> in_order(const CandidateSearch& search, std::int64_t query, NodeId kept) {
  const ExcludedRow row = ExcludedRow::of(search.excluded, query, false);
  const std::set<NodeId> left_out(row.ids, row.ids + row.size);
  std::vector<Scored> all;
  for (NodeId candidate = 0; candidate < search.candidates.rows; ++candidate) {
    const auto score = static_cast<float>(
        dot(search.queries.row(query), search.candidates.row(candidate), search.queries.cols));
    if (score_counts(score) && (candidate == kept || !left_out.contains(candidate))) {
      all.push_back({score, candidate});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Scored::score);
  return all;
}

void softmax_of_group(const SoftmaxArgs& args) {
  const auto& [queries, candidates, targets, positives, bias, weights] = args.inputs;
  const std::int64_t width = queries.cols;
  std::vector<double> of_queries(queries.rows * width);
  std::vector<double> of_candidates(candidates.rows * width);
  std::vector<double> of_positives(positives.rows * width);
  for (std::int64_t query = 0; query < queries.rows; ++query) {
    if (args.losses != nullptr) args.losses[query] = 0;
    if (args.answer(query) == nullptr) continue;
    // A positive follows the candidates.
    const std::int64_t right = positives.empty() ? args.target(query) : candidates.rows;
    std::vector<double> logits(candidates.rows + (positives.empty() ? 0 : 1));
    const auto row = [&](std::int64_t j) {
      return j < candidates.rows ? candidates.row(j) : positives.row(query);
    };
    for (std::int64_t j = 0; j < std::ssize(logits); ++j) {
      logits[j] = args.scale * dot(queries.row(query), row(j), width) +
                  (j < candidates.rows ? args.bias(j) : 0);
    }
    const double largest = std::ranges::max(logits);
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit - largest);
    const double weight = weights.empty() ? 1 : weights.data[query];
    if (args.losses != nullptr) {
      args.losses[query] = static_cast<float>(weight * (largest + std::log(sum) - logits[right]));
    }
    for (std::int64_t j = 0; j < std::ssize(logits); ++j) {
      const double slope =
          weight * args.scale * (std::exp(logits[j] - largest) / sum - (j == right ? 1 : 0));
      add_scaled(slope, row(j), width, &of_queries[query * width]);
      add_scaled(slope, queries.row(query), width,
                 j < candidates.rows ? &of_candidates[j * width] : &of_positives[query * width]);
    }
  }
  store(of_queries, args.gradients.queries);
  store(of_candidates, args.gradients.candidates);
  store(of_positives, args.gradients.positives);
}

}  // namespace

void ReferenceBackend::candidate_softmax(const SoftmaxArgs& args) {
  for (int group = 0; group < args.groups; ++group) softmax_of_group(args.group(group));
}

void ReferenceBackend::top_k(const TopKArgs& args) {
  for (std::int64_t query = 0; query < args.indices.rows; ++query) {
    std::vector<Scored> best = in_order(args.search, query, kNoNode);
    best.resize(args.indices.cols, {-INFINITY, kNoNode});
    std::ranges::transform(best, args.indices.row(query), &Scored::candidate);
    std::ranges::transform(best, args.scores.row(query), &Scored::score);
  }
}

void ReferenceBackend::rank_targets(const RankArgs& args) {
  for (std::int64_t query = 0; query < args.search.queries.rows; ++query) {
    const std::vector<Scored> all = in_order(args.search, query, args.targets[query]);
    const auto own = std::ranges::find(all, args.targets[query], &Scored::candidate);
    args.ranks[query] = NAN;
    if (own == all.end()) continue;
    const auto tied = args.ties == Ties::Mean ? std::ranges::equal_range(
                                                    all, own->score, std::greater(), &Scored::score)
                                              : std::ranges::subrange(own, own + 1);
    args.ranks[query] =
        static_cast<double>(tied.begin() - all.begin() + 1 + (tied.end() - all.begin())) / 2;
  }
}

}  // namespace hopvec::kernels
