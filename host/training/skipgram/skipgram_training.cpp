// DeepWalk and node2vec on whole tables. Each step makes a batch of walks and trains on it. Several
// ranks each train a replica of the tables on their share of the batch.
#include <algorithm>
#include <optional>

#include "hopvec/ops/skipgram.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/skipgram/corpus.hpp"
#include "host/training/skipgram/epoch_totals.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "host/training/skipgram/replicas.hpp"

namespace hopvec {
namespace {

class SkipGramTraining : public Training {
 public:
  SkipGramTraining(const TrainingSetup& setup, const WalksAndNoise& source, std::int64_t batch)
      : context(setup.context),
        job(setup.job),
        noise(source.noise),
        embedding_table(context, noise.nodes(), dimensions_of(setup.method)),
        context_table(context, noise.nodes(), dimensions_of(setup.method)),
        totals(context, 2),
        options_{.window = window_of(walks_of(setup.method)),
                 .negatives = setup.method.negatives,
                 .seed = setup.options.seed},
        corpus_(setup, context, source.plan, batch) {
    fill_uniform(context, embedding_table.view(), first_bound(setup.method), {setup.options.seed});
    zero(context, context_table.view());
    zero(context, totals.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const final { return corpus_.batches(); }

  void step(std::int64_t number) override {
    const auto [all, own, walks] = corpus_.make(number);
    options_.learning_rate = static_cast<float>(corpus_.rate_at(all.first));
    options_.learning_rate_drop = static_cast<float>(corpus_.rate_drop() * job.ranks());
    options_.first_walk = all.first + own.first;
    skipgram_update(context, walks, noise, embedding_table.view(), context_table.view(),
                    totals.view(), options_);
  }

  double end_epoch(int /*epoch*/) override { return take_mean_loss(context, job, totals.view()); }

  TrainingState state() override { return state_of(result(), totals.view()); }
  void start_from(const StartingRows& rows) override {
    rows.write(context, embedding_table.view());
  }

  HostMatrix<> embeddings() final {
    const Replicas::Tables tables = result();
    auto on_host = HostMatrix<>::zeros(embedding_table.rows(), embedding_table.cols());
    blend_to_host(tables, 0, on_host.view());
    return on_host;
  }
  void read(const TakeBlock& take) final {
    const Replicas::Tables tables = result();
    if (!take) return;
    read_made_blocks(embedding_table.rows(), embedding_table.cols(),
                     std::bind_front(&SkipGramTraining::blend_to_host, this, tables), take);
  }
  Matrix<>* last_table() final {
    const Replicas::Tables tables = result();
    blend(tables[0], tables[1], embedding_table.view());
    return &embedding_table;
  }

 protected:
  static TrainingState state_of(const Replicas::Tables& tables, Span<double> sums) {
    return {{"embeddings", tables[0]}, {"contexts", tables[1]}, {"epoch_totals", summed(sums)}};
  }
  virtual Replicas::Tables result() { return {embedding_table.view(), context_table.view()}; }

  Context context;
  Job& job;
  NodeDistribution noise;
  Matrix<> embedding_table;
  Matrix<> context_table;
  Buffer<double> totals;

 private:
  void blend(MatrixView<const float> embeddings, MatrixView<const float> contexts,
             MatrixView<float> out) {
    scaled_sum(context, 1 - kContextShare, embeddings, kContextShare, contexts, out);
  }

  /// The device may have no memory to spare for the blend but that of the walks.
  void blend_to_host(const Replicas::Tables& tables, std::int64_t first_row,
                     MatrixView<float> out) {
    static_assert(sizeof(NodeId) == sizeof(float));
    const MatrixView<NodeId> walks = corpus_.room();
    const Span<float> room{reinterpret_cast<float*>(walks.data), walks.rows * walks.cols,
                           context.device()};
    for (std::int64_t first = 0; first < out.rows * out.cols; first += room.size) {
      const std::int64_t count = std::min(room.size, out.rows * out.cols - first);
      const auto part = [&](MatrixView<float> table, std::int64_t row) {
        return MatrixView<float>{table.row(row) + first, 1, count, count, table.device};
      };
      blend(part(tables[0], first_row), part(tables[1], first_row), as_matrix(room, 1, count));
      copy(context, as_matrix(room, 1, count), part(out, 0));
    }
  }

  SkipGramOptions options_;
  Corpus corpus_;
};

/// A slice of the changes travels during each step, and saving combines the rest. A deterministic
/// run must not depend on when it is saved. So it combines all at the end of each round, and its
/// state and its result are those of the last such end.
class ReplicatedTraining final : public SkipGramTraining {
 public:
  ReplicatedTraining(const TrainingSetup& setup, const WalksAndNoise& source)
      : SkipGramTraining(setup, source, Rounds(setup).step_walks),
        overlaps_(!backend_of(context).options().deterministic),
        replicas_(setup, {embedding_table.view(), context_table.view()}, noise),
        agreed_totals_(context, 2) {
    zero(context, agreed_totals_.view());
    job.count({.peak_table_bytes = replicas_.held_bytes()});
  }

  void step(std::int64_t number) override {
    if (overlaps_) replicas_.start(number);
    SkipGramTraining::step(number);
    steps_done_ = number + 1;
    if (overlaps_) return replicas_.finish();
    const std::int64_t in_epoch = steps_done_ % steps_per_epoch();
    if (in_epoch % replicas_.round_steps() == 0) settle();
  }

  double end_epoch(int epoch) override {
    if (!overlaps_) zero(context, agreed_totals_.view());
    return SkipGramTraining::end_epoch(epoch);
  }

  TrainingState state() override { return state_of(result(), agreed_totals_.view()); }
  [[nodiscard]] std::int64_t steps_in_state(std::int64_t steps_done) const override {
    return overlaps_ ? steps_done : agreed_steps_;
  }
  void seek(std::int64_t steps_done) override { steps_done_ = agreed_steps_ = steps_done; }
  void restored() override {
    copy(context, replicas_.agreed()[0], embedding_table.view());
    copy(context, replicas_.agreed()[1], context_table.view());
    copy(context, agreed_totals_.view(), totals.view());
  }
  void start_from(const StartingRows& rows) override {
    rows.write(context, replicas_.agreed()[0]);
    restored();
  }

 private:
  Replicas::Tables result() override {
    if (overlaps_) settle();
    return replicas_.agreed();
  }

  void settle() {
    if (std::exchange(agreed_steps_, steps_done_) != steps_done_) replicas_.combine_all();
    copy(context, totals.view(), agreed_totals_.view());
  }

  bool overlaps_;
  Replicas replicas_;
  Buffer<double> agreed_totals_;
  std::int64_t steps_done_ = 0;
  std::int64_t agreed_steps_ = 0;
};

}  // namespace

std::unique_ptr<Training> make_skipgram_training(const TrainingSetup& setup) {
  if (const auto plan = plan_partitions(setup)) return make_partitioned_training(setup, *plan);
  Context& context = setup.context;
  const Graph& graph = setup.data.graph;
  const WalkSimilarity& walks = walks_of(setup.method);
  if (setup.job.ranks() == 1) {
    return std::make_unique<SkipGramTraining>(
        setup, plan_walks_and_noise(context, graph, walks.bias),
        whole_table_batch(context.device(), graph.nodes(), walks));
  }
  return std::make_unique<ReplicatedTraining>(
      setup, WalksAndNoise{noise_distribution(context, graph), shared_walk_plan(setup, context)});
}

}  // namespace hopvec
