#include "host/training/skipgram/partition_facts.hpp"

#include <algorithm>
#include <numeric>

#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {

PartitionFacts::PartitionFacts(const TrainingSetup& setup, const PartitionPlan& plan, Context& home,
                               const WalkPlan& walks)
    : noise(home, plan.count(), plan.rows),
      noise_shares(plan.count()),
      visits(home, plan.count(), plan.rows) {
  constexpr std::int64_t kCensusVisits = 1 << 20;
  split_noise(setup, home);
  const int length = walks_of(setup.method).walk_length;
  Matrix<NodeId> sample(
      home,
      std::min(kernels::ceil_div(plan.pool, plan.ranks), kernels::ceil_div(kCensusVisits, length)),
      length);
  random_walks(home, walks, sample.view(), {.seed = setup.options.seed});
  take_census(home, to_host(home, sample.view()));
}

void PartitionFacts::split_noise(const TrainingSetup& setup, Context& home) {
  Context host({.threads = backend_of(setup.context).options().threads});
  const std::vector<float> all = noise_weights(host, setup.data.graph);
  const double sum = std::accumulate(all.begin(), all.end(), 0.0);
  const std::int64_t count = noise.rows();
  for (std::int64_t partition = 0; partition < count; ++partition) {
    std::vector<float> weights(noise.cols());
    for (std::int64_t node = partition; node < std::ssize(all); node += count) {
      weights[node / count] = all[node];
    }
    noise_shares[partition] =
        static_cast<float>(std::accumulate(weights.begin(), weights.end(), 0.0) / sum);
    // A partition that no edge leads to is never drawn from.
    const NodeDistribution distribution =
        make_distribution(host, {weights.data(), std::ssize(weights)});
    copy(home, as_matrix(data_of(distribution).slots.view(), 1, noise.cols()),
         noise.view().row_block(partition, 1));
  }
}

void PartitionFacts::take_census(Context& home, const HostMatrix<NodeId>& walks) {
  auto counts = HostMatrix<std::uint32_t>::zeros(visits.rows(), visits.cols());
  std::vector<double> totals(counts.rows);
  for (std::int64_t walk = 0; walk < walks.rows; ++walk) {
    if (walks(walk, 1) == kNoNode) continue;
    for (std::int64_t at = 0; at < walks.cols && walks(walk, at) != kNoNode; ++at) {
      ++counts(walks(walk, at) % counts.rows, walks(walk, at) / counts.rows);
      ++totals[walks(walk, at) % counts.rows];
      ++all_visits;
    }
  }
  copy(home, counts.view(), visits.view());
  heaviest = std::ranges::max(totals) * static_cast<double>(counts.rows) /
             static_cast<double>(std::ssize(walks.values));
}

}  // namespace hopvec
