// DeepWalk and node2vec on tables that are cut into partitions. On each pool of walks, every part
// of the contexts visits every rank, where it meets each part of that rank's embeddings. It travels
// on to the next rank while the part after it trains. No two ranks ever hold the same row.
#include <algorithm>
#include <vector>

#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/training/skipgram/bucket_trainer.hpp"
#include "host/training/skipgram/epoch_totals.hpp"
#include "host/training/skipgram/pool.hpp"
#include "host/training/skipgram/table_shard.hpp"

namespace hopvec {
namespace {

/// A step takes about a second at most, so that a job can stop and save soon after it is asked to.
std::int64_t steps_in_bucket(const TrainingSetup& setup, const PartitionPlan& plan) {
  const std::int64_t most_visits = setup.context.device() == Device{} ? 1 << 21 : 1 << 26;
  return kernels::ceil_div(plan.pool * walks_of(setup.method).walk_length,
                           plan.count() * most_visits);
}

class PartitionedTraining final : public Training {
 public:
  PartitionedTraining(const TrainingSetup& setup, const PartitionPlan& plan, Context& home,
                      const WalkPlan& graph)
      : context_(setup.context),
        job_(setup.job),
        plan_(plan),
        nodes_(setup.data.graph.nodes()),
        dimensions_(dimensions_of(setup.method)),
        bucket_steps_(steps_in_bucket(setup, plan)),
        facts_(setup, plan, home, graph),
        pool_(setup, plan, home, graph, facts_.heaviest),
        embeddings_(setup, plan, TableShard::Embeddings),
        contexts_(setup, plan, TableShard::Contexts),
        trainer_(setup, plan, facts_) {
    rewrite_embeddings([&](int partition, MatrixView<float> rows) {
      fill_uniform(context_, rows, first_bound(setup.method),
                   {setup.options.seed, static_cast<std::uint32_t>(partition)});
    });
    job_.count({.peak_table_bytes = embeddings_.bytes() + contexts_.bytes()});
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override {
    return pool_.per_epoch() * plan_.count() * stay_steps();
  }

  void step(std::int64_t number) override {
    const Stay stay = stay_at(number);
    if (begun_ != stay.number) begin(stay);
    const auto part = static_cast<int>(number % stay_steps() / bucket_steps_);
    const std::int64_t slice = number % bucket_steps_;
    embeddings_.turn_to(part);
    const Pool::List sources = pool_.own(part);
    trainer_.train({embeddings_.partition(part), embeddings_.resident(),
                    Share::even(sources.size, slice, bucket_steps_).of(sources)},
                   {contexts_.partition(stay.part), contexts_.resident(), targets_},
                   [&](double share) {
                     embeddings_.move_aside((static_cast<double>(slice) + share) /
                                            static_cast<double>(bucket_steps_));
                   });
    if ((number + 1) % stay_steps() != 0) return;
    contexts_.store();
    job_.wait();
    contexts_.pass_on(stay.part);
  }

  double end_epoch(int /*epoch*/) override {
    return take_mean_loss(context_, job_, trainer_.totals());
  }

  TrainingState state() override {
    put_away();
    return {{"embeddings", {nodes_, dimensions_, embeddings_.spread()}},
            {"contexts", {nodes_, dimensions_, contexts_.spread()}},
            {"epoch_totals", summed(trainer_.totals())}};
  }
  [[nodiscard]] Metadata layout() const override {
    return {{"partitions", std::to_string(plan_.count())},
            {"pool", std::to_string(plan_.pool) + " walks, on the " +
                         (plan_.homes.walks_on_device ? "device" : "host")}};
  }
  void seek(std::int64_t steps_done) override {
    const Stay stay = stay_at(steps_done);
    for (int part = 0; part < plan_.parts; ++part) {
      contexts_.set_passes(part, stay.turn + (part < stay.part ? 1 : 0));
    }
  }

  void start_from(const StartingRows& rows) override {
    rewrite_embeddings([&](int partition, MatrixView<float> table) {
      rows.write(context_, table, partition, plan_.count());
    });
  }

  HostMatrix<> embeddings() override {
    auto table = HostMatrix<>::zeros(nodes_, dimensions_);
    std::int64_t done = 0;
    const auto keep = [&](MatrixView<const float> block) {
      const std::span rows(table.view().row(std::exchange(done, done + block.rows)),
                           block.rows * block.cols);
      std::copy_n(block.data, rows.size(), rows.begin());
      job_.broadcast(rows);
    };
    read(keep);
    return table;
  }

  void read(const TakeBlock& take) override {
    put_away();
    std::vector<float> others;
    const auto blend = [&](std::int64_t first, MatrixView<float> block) {
      others.resize(block.rows * block.cols);
      embeddings_.spread().gather_on_first(first, block);
      contexts_.spread().gather_on_first(first,
                                         {others.data(), block.rows, block.cols, block.cols});
      std::transform(
          others.begin(), others.end(), block.data, block.data,
          [](float context, float own) { return own + kContextShare * (context - own); });
    };
    read_made_blocks(nodes_, dimensions_, blend, take);
  }

 private:
  /// That of one part of the contexts at this rank.
  struct Stay {
    std::int64_t number;
    std::int64_t pool;
    int turn;
    int part;
  };

  [[nodiscard]] std::int64_t stay_steps() const { return plan_.parts * bucket_steps_; }
  [[nodiscard]] Stay stay_at(std::int64_t step) const {
    const std::int64_t number = step / stay_steps();
    const auto in_pool = static_cast<int>(number % plan_.count());
    return {number, number / plan_.count(), in_pool / plan_.parts, in_pool % plan_.parts};
  }

  void begin(const Stay& stay) {
    if (begun_ < 0 || begun_ / plan_.count() != stay.pool) {
      pool_.make(stay.pool);
      trainer_.start_pool(stay.pool, pool_.rate());
      next_targets_ = pool_.fetch(stay.part, stay.turn);
      if (stay.turn > 0) job_.wait();
    }
    begun_ = stay.number;
    targets_ = next_targets_;
    const Stay next = stay_at((stay.number + 1) * stay_steps());
    if (next.pool == stay.pool) next_targets_ = pool_.fetch(next.part, next.turn);
    contexts_.load(stay.part);
  }

  void put_away() {
    embeddings_.store();
    contexts_.store();
    job_.wait();
  }

  void rewrite_embeddings(const std::function<void(int partition, MatrixView<float>)>& write) {
    for (int part = 0; part < plan_.parts; ++part) {
      embeddings_.load(part);
      write(embeddings_.partition(part), embeddings_.resident());
      embeddings_.store();
    }
  }

  Context context_;
  Job& job_;
  PartitionPlan plan_;
  std::int64_t nodes_;
  std::int64_t dimensions_;
  std::int64_t bucket_steps_;
  PartitionFacts facts_;
  Pool pool_;
  TableShard embeddings_;
  TableShard contexts_;
  BucketTrainer trainer_;
  std::int64_t begun_ = -1;
  Pool::List targets_;
  Pool::List next_targets_;
};

}  // namespace

std::unique_ptr<Training> make_partitioned_training(const TrainingSetup& setup,
                                                    const PartitionPlan& plan) {
  Context home = plan.homes.walks_on_device
                     ? setup.context
                     : Context({.threads = backend_of(setup.context).options().threads});
  return std::make_unique<PartitionedTraining>(setup, plan, home, shared_walk_plan(setup, home));
}

}  // namespace hopvec
