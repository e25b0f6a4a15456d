#include "host/training/skipgram/bucket_trainer.hpp"

#include <algorithm>
#include <numeric>

#include "hopvec/ops/pair_loss.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/training/batches/noise.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

/// The most that the rate times the weight of a batch's terms on one row may be.
constexpr float kMostStep = 2;

}  // namespace

BucketTrainer::BucketTrainer(const TrainingSetup& setup, const PartitionPlan& plan)
    : context_(setup.context),
      batch_(plan.batch),
      negatives_(setup.method.negatives),
      key_(kernels::philox_key(setup.options.seed, kernels::Purpose::DrawNodes, setup.job.rank())),
      noise_(split_noise(setup, plan)),
      cutter_(plan.rows),
      resident_noise_(context_, plan.rows),
      rows_(context_, batch_ * (2 * plan.sharing + 1 + negatives_)),
      zeros_(context_, batch_),
      loss_(context_, 1) {
  zero(context_, zeros_.view());
  backend_of(context_).scratch(static_cast<std::size_t>(work_bytes(setup, plan)));
}

std::vector<BucketTrainer::Noise> BucketTrainer::split_noise(const TrainingSetup& setup,
                                                             const PartitionPlan& plan) {
  Context host({.threads = backend_of(setup.context).options().threads});
  const std::vector<float> all = noise_weights(host, setup.data.graph);
  const double mean = std::accumulate(all.begin(), all.end(), 0.0) / plan.count();
  std::vector<Noise> noise(plan.count());
  for (int partition = 0; partition < plan.count(); ++partition) {
    std::vector<float> weights(plan.rows);
    for (std::size_t node = partition; node < all.size(); node += plan.count()) {
      weights[node / plan.count()] = all[node];
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (total == 0) continue;
    const NodeDistribution distribution(host, weights);
    noise[partition] = {to_host(host, data_of(distribution).slots.view()),
                        static_cast<float>(total / mean),
                        static_cast<float>(std::ranges::max(weights) / total)};
  }
  return noise;
}

void BucketTrainer::start_pool(std::int64_t number, float rate) {
  rate_ = rate;
  draws_ = static_cast<std::uint64_t>(number) << 32;
  zero(context_, loss_.view());
}

double BucketTrainer::end_pool() {
  return to_host(context_, loss_.view()).front() / rate_;
}

void BucketTrainer::train(const Bucket& bucket, int partition, TableShard& embeddings,
                          TableShard& contexts) {
  const Noise& noise = noise_[partition];
  // A partition that no edge leads to has no noise, but the walks that start there make targets.
  const std::int64_t slots = std::ssize(noise.slots);
  copy(context_, {noise.slots.data(), slots}, resident_noise_.view().subspan(0, slots));
  const float most_load = kMostStep / rate_;
  const float negative_weight = static_cast<float>(bucket.sharing) * noise.weight;
  const float repelled_load = static_cast<float>(negatives_) * negative_weight;
  const auto most =
      slots == 0
          ? batch_
          : static_cast<std::int64_t>(std::clamp(most_load / (repelled_load * noise.heaviest), 1.0F,
                                                 static_cast<float>(batch_)));
  for (std::int64_t first = 0, end = 0; first < bucket.slots(); first = end) {
    end = cutter_.end_of_batch(bucket, first, std::min(first + most, bucket.slots()), repelled_load,
                               most_load);
    descend(bucket, first, end, negative_weight, embeddings, contexts);
    // The next batch waits for this one, so each must hide its own share of the copies.
    contexts.move_aside(static_cast<double>(end) / static_cast<double>(bucket.slots()));
  }
}

void BucketTrainer::descend(const Bucket& bucket, std::int64_t first, std::int64_t end,
                            float negative_weight, TableShard& embeddings, TableShard& contexts) {
  staged_.clear();
  const auto stage = [&](const std::vector<NodeId>& list, int per_slot) {
    const std::int64_t start = std::ssize(staged_);
    staged_.insert(staged_.end(), list.begin() + std::min(first * per_slot, std::ssize(list)),
                   list.begin() + std::min(end * per_slot, std::ssize(list)));
    return rows_.view().subspan(start, std::ssize(staged_) - start);
  };
  const Span<NodeId> sources = stage(bucket.sources, bucket.sharing);
  const Span<NodeId> repelled = stage(bucket.repelled, negative_weight > 0 ? 1 : 0);
  const Span<NodeId> targets = stage(bucket.targets, bucket.sharing);
  const std::int64_t staged = std::ssize(staged_);
  copy(context_, {staged_.data(), staged}, rows_.view().subspan(0, staged));

  const PairTables<const float> tables{embeddings.resident(), contexts.resident()};
  const PairTables<float> gradients{embeddings.gradient(), contexts.gradient()};
  pair_loss(context_, {sources, targets}, tables, gradients, loss_.view(), {.scale = rate_});
  const std::int64_t count = repelled.size;
  const Span<NodeId> drawn = rows_.view().subspan(staged, count * negatives_);
  if (count > 0) {
    const kernels::AliasTable table{resident_noise_.data(),
                                    static_cast<NodeId>(resident_noise_.size())};
    backend_of(context_).draw_nodes({table, drawn, key_, {draws_++}});
    // Under the logistic loss, a target of value 0 is one more negative.
    pair_loss(context_,
              {repelled, drawn.subspan(0, count), zeros_.view().subspan(0, count),
               as_matrix(drawn.subspan(count, drawn.size - count), count, negatives_ - 1)},
              tables, gradients, loss_.view(),
              {.loss = Loss::Logistic, .scale = rate_ * negative_weight});
  }
  embeddings.descend(rows_.view().subspan(0, sources.size + count));
  contexts.descend(rows_.view().subspan(sources.size + count, targets.size + drawn.size));
}

}  // namespace hopvec
