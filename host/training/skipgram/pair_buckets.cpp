#include "host/training/skipgram/pair_buckets.hpp"

#include "kernels/common/random.hpp"

namespace hopvec {

void fill_buckets(const WalkPool& pool, int source_partition, std::vector<Bucket>& buckets) {
  for (Bucket& bucket : buckets) {
    bucket.sources.clear();
    bucket.targets.clear();
    bucket.repelled.clear();
  }
  const auto count = static_cast<NodeId>(buckets.size());
  const int sharing = buckets.front().sharing;
  const std::uint64_t key = kernels::philox_key(pool.seed, kernels::Purpose::SkipGram, 1);
  for (std::int64_t row = 0; row < pool.walks.rows; ++row) {
    const NodeId* walk = pool.walks.row(row);
    const std::int64_t length = std::find(walk, walk + pool.walks.cols, kNoNode) - walk;
    for (std::int64_t at = 0; at < length; ++at) {
      if (walk[at] % count != source_partition) continue;
      const NodeId source = walk[at] / count;
      const auto [word] = kernels::philox(key, pool.first_walk + row, at);
      const std::int64_t reach = 1 + kernels::below(pool.window, word[0], word[1]);
      const std::int64_t first = at - std::min(at, reach);
      const std::int64_t end = std::min(at + reach + 1, length);
      for (std::int64_t other = first; other < end; ++other) {
        if (other == at) continue;
        Bucket& bucket = buckets[walk[other] % count];
        bucket.sources.push_back(source);
        bucket.targets.push_back(walk[other] / count);
      }
      // Rounding at random keeps the expected weight of the negatives exact.
      const std::int64_t sets = (end - first - 1 + word[2] % sharing) / sharing;
      for (std::int64_t set = 0; set < sets; ++set) {
        buckets[(word[3] + set) % count].repelled.push_back(source);
      }
    }
  }
}

std::int64_t BatchCutter::end_of_batch(const Bucket& bucket, std::int64_t first, std::int64_t last,
                                       float repelled_load, float most_load) {
  const auto visit = [&](std::int64_t index, const auto& action) {
    const std::int64_t end = std::min((index + 1) * bucket.sharing, std::ssize(bucket.sources));
    for (std::int64_t pair = index * bucket.sharing; pair < end; ++pair) {
      action(source_loads_[bucket.sources[pair]], 1.0F);
      action(target_loads_[bucket.targets[pair]], 1.0F);
    }
    if (index < std::ssize(bucket.repelled)) {
      action(source_loads_[bucket.repelled[index]], repelled_load);
    }
  };
  std::int64_t end = first;
  for (float heaviest = 0; end < last && heaviest < most_load; ++end) {
    visit(end, [&](float& load, float more) { heaviest = std::max(heaviest, load += more); });
  }
  for (std::int64_t index = first; index < end; ++index) {
    visit(index, [](float& load, float /*more*/) { load = 0; });
  }
  return end;
}

}  // namespace hopvec
