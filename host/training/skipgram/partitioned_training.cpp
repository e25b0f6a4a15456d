// DeepWalk and node2vec on tables that are cut into partitions, for a small memory or many
// processes. A step makes a pool of walks on the host. Then each of a rank's partitions of
// embeddings meets every partition of contexts, whose shards go once round the ring of ranks. No
// two ranks ever hold the same row.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/training/skipgram/bucket_trainer.hpp"
#include "host/training/skipgram/corpus.hpp"
#include "kernels/common/skipgram.hpp"

namespace hopvec {
namespace {

Corpus corpus_on_host(const TrainingSetup& setup, WalkBias bias) {
  Context host({.threads = backend_of(setup.context).options().threads});
  return {setup, host, WalkPlan(host, setup.data.graph.outgoing(), bias), pool_walks(setup)};
}

class PartitionedTraining final : public Training {
 public:
  PartitionedTraining(const TrainingSetup& setup, const PartitionPlan& plan,
                      const WalkSimilarity& similarity, int dimensions)
      : context_(setup.context),
        job_(setup.job),
        plan_(plan),
        nodes_(setup.data.graph.nodes()),
        corpus_(corpus_on_host(setup, similarity.bias)),
        most_rate_(kernels::RateCap::kLimit /
                   ((window_of(similarity) + 1.0) * std::max(6, 1 + setup.method.negatives))),
        embeddings_(setup.context, plan, dimensions, false),
        contexts_(setup.context, plan, dimensions, true),
        trainer_(setup, plan),
        buckets_(plan.count(), {plan.sharing}) {
    for (int part = 0; part < plan_.parts; ++part) {
      fill_uniform(
          setup.context, embeddings_.resident(),
          kFirstScale / std::sqrt(static_cast<float>(dimensions)),
          {setup.options.seed, static_cast<std::uint32_t>(plan_.partition(job_.rank(), part))});
      embeddings_.store(part);
    }
    job_.count({.peak_table_bytes = embeddings_.bytes() + contexts_.bytes()});
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return corpus_.steps(); }

  void step(std::int64_t number) override {
    const WalkPool pool = corpus_.walks_of(number);
    const double middle =
        static_cast<double>(pool.first_walk) + static_cast<double>(pool.walks.rows) / 2;
    trainer_.start_pool(number, static_cast<float>(std::min(corpus_.rate_at(middle), most_rate_)));
    for (int part = 0; part < plan_.parts; ++part) {
      fill_buckets(pool, plan_.partition(job_.rank(), part), buckets_);
      embeddings_.load(part);
      for (int turn = 0; turn < plan_.ranks; ++turn) {
        train_on_shard((job_.rank() + turn) % plan_.ranks);
        contexts_.pass_on(job_);
      }
      embeddings_.store(part);
    }
    contexts_.end_turns();
    totals_.loss += trainer_.end_pool();
  }

  double end_epoch(int /*epoch*/) override {
    const Totals totals = std::exchange(totals_, {});
    const double loss = job_.total(totals.loss);
    return loss / std::max(job_.total(totals.pairs), 1.0);
  }

  /// Every rank gets here, but only the first will ask for the embeddings.
  void complete(TrainingReport& /*report*/) override {
    if (plan_.ranks > 1) gathered_ = gather();
  }

  TrainingState state() override {
    return {{"embedding_parts", embeddings_.whole()},
            {"context_parts", contexts_.whole()},
            {"epoch_loss", &totals_.loss},
            {"epoch_pairs", &totals_.pairs}};
  }
  [[nodiscard]] int partitions() const override { return plan_.count(); }

  void start_from(const StartingRows& rows) override {
    for (int part = 0; part < plan_.parts; ++part) {
      embeddings_.load(part);
      rows.write(context_, embeddings_.resident(), plan_.partition(job_.rank(), part),
                 plan_.count());
      embeddings_.store(part);
    }
  }

  HostMatrix<> embeddings() override { return plan_.ranks > 1 ? gathered_ : gather(); }

 private:
  struct Totals {
    double loss = 0;
    double pairs = 0;
  };

  void train_on_shard(int shard) {
    for (int part = 0; part < plan_.parts; ++part) {
      const int partition = plan_.partition(shard, part);
      const Bucket& bucket = buckets_[partition];
      if (bucket.slots() == 0) continue;
      contexts_.turn_to(part);
      trainer_.train(bucket, partition, embeddings_, contexts_);
      totals_.pairs += static_cast<double>(bucket.sources.size());
      job_.count({.pairs_trained = std::ssize(bucket.sources)});
    }
  }

  /// The blend of the tables on the first rank, and nothing on the others.
  HostMatrix<> gather() {
    const int rank = job_.rank();
    auto table = HostMatrix<>::zeros(rank == 0 ? nodes_ : 0, embeddings_.resident().cols);
    for (int part = 0; part < plan_.parts; ++part) {
      HostMatrix<> rows = to_host(context_, embeddings_.home(part));
      std::ranges::transform(
          rows.values, to_host(context_, contexts_.home(part)).values, rows.values.begin(),
          [](float own, float context) { return own + kContextShare * (context - own); });
      for (int shard = 0; shard < plan_.ranks; ++shard) {
        if (shard > 0 && (rank == 0 || rank == shard)) job_.send_to_first(shard, rows.view());
        for (std::int64_t node = plan_.partition(shard, part); node < table.rows;
             node += plan_.count()) {
          std::copy_n(rows.view().row(node / plan_.count()), rows.cols, table.view().row(node));
        }
      }
    }
    return table;
  }

  Context context_;
  Job& job_;
  PartitionPlan plan_;
  std::int64_t nodes_;
  Corpus corpus_;
  double most_rate_;  ///< As with whole tables, so that a high rate cannot diverge.
  TableShard embeddings_;
  TableShard contexts_;
  BucketTrainer trainer_;
  std::vector<Bucket> buckets_;
  Totals totals_;
  HostMatrix<> gathered_;
};

}  // namespace

std::unique_ptr<Training> make_partitioned_training(const TrainingSetup& setup,
                                                    const PartitionPlan& plan) {
  return std::make_unique<PartitionedTraining>(
      setup, plan, std::get<WalkSimilarity>(setup.method.similarity),
      std::get<LookupEncoder>(setup.method.encoder).dimensions);
}

}  // namespace hopvec
