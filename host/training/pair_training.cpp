// Gradient descent on the pair loss. Each step takes a batch from the similarity, draws its
// negatives, and updates a lookup table's listed rows or a network's parameters.
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "hopvec/ops/sample.hpp"
#include "host/ops/dense.hpp"
#include "host/training/learner.hpp"
#include "host/training/pair_source.hpp"

namespace hopvec {
namespace {

Pairs own_share(const Job& job, const Pairs& all) {
  const Share own = job.share_of(all.sources.size);
  return {own.of(all.sources), own.of(all.targets), own.of(all.values),
          all.negatives.row_block(own.first, own.count)};
}

class PairTraining : public Training {
 public:
  explicit PairTraining(const TrainingSetup& setup)
      : context(setup.context),
        job_(setup.job),
        seed_(setup.options.seed),
        objective_{setup.method.decoder, setup.method.loss},
        negatives_per_pair_(setup.method.negatives),
        source_(make_pair_source(setup)),
        loss_(context, 1) {
    zero(context, loss_.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const final { return source_->batches_per_epoch(); }

  void step(std::int64_t number) final {
    PairBatch batch = source_->batch(number);
    if (batch.count == 0) return;
    const std::int64_t size = batch.pairs.sources.size;
    if (negatives_.size() != size * negatives_per_pair_) {
      negatives_ = Buffer<NodeId>(context, size * negatives_per_pair_);
    }
    const Step step{static_cast<std::uint64_t>(number)};
    draw_nodes(context, source_->noise(), negatives_.view(), {seed_, 0, step});
    batch.pairs.negatives = as_matrix(negatives_.view(), size, negatives_per_pair_);
    descend(own_share(job_, batch.pairs), step);
    job_.count({.pairs_trained = job_.share_of(batch.count).count});
    epoch_pairs_ += batch.count;
  }

  double end_epoch(int /*epoch*/) final {
    const double total = job_.total(to_host(context, loss_.view()).front());
    zero(context, loss_.view());
    return total / std::max(static_cast<double>(std::exchange(epoch_pairs_, 0)), 1.0);
  }

 protected:
  /// Adds the sums of an epoch that is under way.
  TrainingState with_sums(TrainingState state) {
    state.insert({{"epoch_loss", loss_.view()}, {"epoch_pairs", &epoch_pairs_}});
    return state;
  }

  virtual void descend(const Pairs& pairs, const Step& step) = 0;

  /// Of the sum over the pairs, so a learning rate means the same at any batch size.
  void add_gradients(const Pairs& pairs, PairTables<const float> tables,
                     PairTables<float> gradients) {
    pair_loss(context, pairs, tables, gradients, loss_.view(), objective_);
  }

  Context context;

 private:
  Job& job_;
  std::uint64_t seed_;
  PairLossOptions objective_;
  int negatives_per_pair_;
  std::unique_ptr<PairSource> source_;
  Buffer<NodeId> negatives_;
  Buffer<double> loss_;
  std::int64_t epoch_pairs_ = 0;
};

class LookupPairTraining final : public PairTraining {
 public:
  LookupPairTraining(const TrainingSetup& setup, const LookupEncoder& encoder)
      : PairTraining(setup) {
    const TensorSpec spec = tensor_specs({encoder, setup.data.graph.nodes()}).front();
    for (std::uint32_t number = 0; number < (encoder.context_table ? 2U : 1U); ++number) {
      Table& table = tables_.emplace_back(
          Table{Matrix<>(context, spec.rows, spec.cols), Matrix<>(context, spec.rows, spec.cols),
                Optimizer(context, spec.rows, spec.cols, setup.method.optimizer)});
      fill_uniform(context, table.values.view(), spec.initial_bound, {setup.options.seed, number});
      zero(context, table.gradient.view());
    }
  }

  TrainingState state() override {
    TrainingState state;
    for (Table& table : tables_) {
      const std::string name = state.empty() ? "embeddings" : "contexts";
      state.emplace(name, table.values.view());
      add_prefixed(state, name + '.', OptimizerAccess::state(table.optimizer));
    }
    return with_sums(state);
  }
  void start_from(const StartingRows& rows) override {
    rows.write(context, tables_.front().values.view());
  }

  HostMatrix<> embeddings() override { return to_host(context, tables_.front().values.view()); }
  FinalTable last_embeddings() override { return {context, std::move(tables_.front().values)}; }

 private:
  struct Table {
    Matrix<> values;
    Matrix<> gradient;  ///< Zero between steps.
    Optimizer optimizer;
  };

  void descend(const Pairs& pairs, const Step& step) override {
    Table& sources = tables_.front();
    Table& targets = tables_.back();
    add_gradients(pairs, {sources.values.view(), targets.values.view()},
                  {sources.gradient.view(), targets.gradient.view()});
    const auto update = [&](Table& table, Span<const NodeId> rows) {
      table.optimizer.update_rows(context, table.values.view(), table.gradient.view(), rows, step);
    };
    const MatrixView<const NodeId> negatives = pairs.negatives;
    update(sources, pairs.sources);
    update(targets, pairs.targets);
    update(targets, {negatives.data, negatives.rows * negatives.cols, negatives.device});
  }

  std::vector<Table> tables_;
};

class NetworkPairTraining final : public PairTraining {
 public:
  explicit NetworkPairTraining(const TrainingSetup& setup)
      : PairTraining(setup),
        learner_(setup, architecture_for(setup)),
        network_(learner_.network_on(setup.data)) {}

  TrainingState state() override { return with_sums(learner_.state()); }
  HostMatrix<> embeddings() override { return network_->embed(); }
  Model::Data model() override { return learner_.model(); }

 private:
  void descend(const Pairs& pairs, const Step& /*step*/) override {
    if (!recorded_ || recorded_pairs_ != pairs.sources.size) {
      recorded_pairs_ = pairs.sources.size;
      recorded_ = learner_.recorded(*network_, [this, pairs] {
        const MatrixView<const float> outputs = network_->forward(learner_.pass());
        const MatrixView<float> gradient = network_->output_gradient();
        zero(context, gradient);
        add_gradients(pairs, {outputs, outputs}, {gradient, gradient});
        learner_.descend(*network_);
      });
    }
    recorded_();
  }

  Learner learner_;
  std::unique_ptr<Network> network_;
  std::int64_t recorded_pairs_ = 0;
  std::function<void()> recorded_;
};

}  // namespace

std::unique_ptr<Training> make_pair_training(const TrainingSetup& setup) {
  if (const auto* lookup = std::get_if<LookupEncoder>(&setup.method.encoder)) {
    return std::make_unique<LookupPairTraining>(setup, *lookup);
  }
  return std::make_unique<NetworkPairTraining>(setup);
}

}  // namespace hopvec
