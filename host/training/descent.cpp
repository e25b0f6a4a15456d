// Gradient descent, for every batch source, encoder and objective. A step takes a batch, runs the
// encoder, asks the objective for the gradient of its outputs, and updates the encoder.
#include <functional>
#include <utility>
#include <vector>

#include "host/ops/dense.hpp"
#include "host/store/checkpoint.hpp"
#include "host/training/links/link_seeds.hpp"
#include "host/training/objectives/objective.hpp"

namespace hopvec {
namespace {

/// The loop. Its counter is on the device, so a step can be recorded once and replayed.
class Descent : public SteeredTraining {
 public:
  [[nodiscard]] std::int64_t steps_per_epoch() const final { return batches->seeds->per_epoch; }
  [[nodiscard]] std::int64_t distinct_steps() const final { return batches->seeds->graphs; }
  [[nodiscard]] Metadata layout() const final {
    return streamed_ ? Metadata{{"streamed", "true"}} : Metadata{};
  }

  void step(std::int64_t number) final {
    const std::int64_t count = batches->draw(number);
    if (count > 0) {
      if (steps_.empty() || recorded_nodes_ != batches->seeds->nodes.size()) record();
      begin(number);
      steps_[number % steps_.size()]();
      objective->end_step(number, count);
      job.count({.pairs_trained = job.share_of(count).count});
    }
    if (count == 0 || job.ranks() == 1) return batches->prepare(number + 1);
    job.start_sum(context, gradients(), gradients());
    batches->prepare(number + 1);
    job.wait();
    end_step();
  }
  void use_spare_memory(double bytes) final { batches->use_spare_memory(bytes); }

  void rebatch(const TrainingSetup& setup) final {
    steps_.clear();
    batches.reset();
    batches = batches_for(setup);
  }
  void set_rates(float learning_rate, float temperature) final {
    steps_.clear();
    set_learning_rate(learning_rate);
    objective->set_temperature(temperature);
  }

  double end_epoch(int epoch) final { return objective->end_epoch(epoch); }
  void complete(TrainingReport& report) final { objective->complete(report); }

 protected:
  explicit Descent(const TrainingSetup& setup)
      : context(setup.context),
        job(setup.job),
        counter(context, 1),
        seed_(setup.options.seed),
        streamed_(setup.streamed) {
    zero(context, counter.view());
  }

  virtual std::unique_ptr<Batches> batches_for(const TrainingSetup& setup) = 0;
  virtual void set_learning_rate(float rate) = 0;
  /// The encoder's part of a step. The first is never replayed.
  virtual void begin(std::int64_t /*number*/) {}
  virtual Encoded encode(const Batch& batch, const Pass& pass) = 0;
  virtual void backward(const Batch& batch, const Pass& pass) = 0;
  /// What several ranks add up after that.
  virtual MatrixView<float> gradients() { return {}; }
  virtual void update(const Pass& /*pass*/) {}

  Context context;
  Job& job;
  Buffer<std::uint64_t> counter;
  std::unique_ptr<Batches> batches;
  std::unique_ptr<Objective> objective;

 private:
  [[nodiscard]] Pass training_pass() { return {true, seed_, {0, counter.view()}}; }

  void queue_step(std::size_t graph) {
    const Pass pass = training_pass();
    const Batch batch = batches->queue(graph, pass);
    objective->differentiate(batch, encode(batch, pass), pass);
    backward(batch, pass);
    if (job.ranks() == 1) end_step();
  }

  void end_step() {
    update(training_pass());
    advance(context, counter.view());
  }

  void record() {
    recorded_nodes_ = batches->seeds->nodes.size();
    steps_.clear();
    for (std::size_t graph = 0; graph < batches->seeds->graphs; ++graph) {
      const std::function<void()> work = [this, graph] { queue_step(graph); };
      // Ranks exchange the gradients of a table's rows within a step.
      const bool waits = job.ranks() > 1 && batches->networks.empty();
      steps_.push_back(waits ? work : batches->recorded(context, work));
    }
  }

  std::uint64_t seed_;
  bool streamed_;
  std::vector<std::function<void()>> steps_;  ///< On each graph.
  std::int64_t recorded_nodes_ = 0;
};

/// A lookup encoder's outputs are its tables, and a step updates only the rows that it lists. Any
/// relations follow the nodes there.
class TableDescent final : public Descent {
 public:
  TableDescent(const TrainingSetup& setup, const LookupEncoder& encoder) : Descent(setup) {
    batches = batches_for(setup);
    objective = setup.links ? make_link_objective(setup) : make_pair_objective(setup, *batches);
    const NodeId relations = setup.links ? setup.links->relations : 0;
    const TensorSpec spec = tensor_specs({encoder, setup.data.graph.nodes() + relations}).front();
    job.count({.peak_table_bytes = spec.rows * spec.cols * std::int64_t{sizeof(float)}});
    for (std::uint32_t number = 0; number < (encoder.context_table ? 2U : 1U); ++number) {
      Table& table = tables_.emplace_back(
          Table{Matrix<>(context, spec.rows, spec.cols), Matrix<>(context, spec.rows, spec.cols),
                Optimizer(context, spec.rows, spec.cols, setup.method.optimizer)});
      fill_uniform(context, table.values.view(), spec.initial_bound, {setup.options.seed, number});
      zero(context, table.gradient.view());
    }
  }

  TrainingState state() override {
    TrainingState state = objective->state();
    for (Table& table : tables_) {
      const std::string name = &table == tables_.data() ? "embeddings" : "contexts";
      state.emplace(name, table.values.view());
      add_prefixed(state, name + '.', OptimizerAccess::state(table.optimizer));
    }
    return state;
  }
  void start_from(const StartingRows& rows) override {
    rows.write(context, tables_.front().values.view());
  }

  HostMatrix<> embeddings() override { return to_host(context, tables_.front().values.view()); }
  Matrix<>* last_table() override { return &tables_.front().values; }
  MatrixView<float> parameters() override { return tables_.front().values.view(); }

 private:
  struct Table {
    Matrix<> values;
    Matrix<> gradient;  ///< Zero between steps.
    Optimizer optimizer;
  };

  std::unique_ptr<Batches> batches_for(const TrainingSetup& setup) final {
    return std::make_unique<Batches>(setup, context, std::span<const Dataset>());
  }
  void set_learning_rate(float rate) override {
    for (Table& table : tables_) OptimizerAccess::set_rate(table.optimizer, rate);
  }

  /// The counter is the step's number, also after an empty batch or a checkpoint.
  void begin(std::int64_t number) override {
    const auto due = static_cast<std::uint64_t>(number);
    if (std::exchange(counted_, due + 1) != due) copy(context, {&due, 1}, counter.view());
  }

  Encoded encode(const Batch& /*batch*/, const Pass& /*pass*/) override {
    return {{tables_.front().values.view(), tables_.back().values.view()},
            {tables_.front().gradient.view(), tables_.back().gradient.view()},
            true};
  }

  /// The rows' gradients are complete already.
  void backward(const Batch& batch, const Pass& pass) override {
    const auto update_rows = [&](Table& table, Span<const NodeId> rows) {
      table.optimizer.update_rows(context, table.values.view(), table.gradient.view(), rows,
                                  pass.step);
    };
    if (!batch.links.empty()) return update_rows(tables_.front(), objective->changed_rows());
    const MatrixView<const NodeId> negatives = batch.pairs.negatives;
    update_rows(tables_.front(), batch.pairs.sources);
    update_rows(tables_.back(), batch.pairs.targets);
    update_rows(tables_.back(),
                {negatives.data, negatives.rows * negatives.cols, negatives.device});
  }

  std::vector<Table> tables_;
  std::uint64_t counted_ = 0;
};

Design design_of(const TrainingSetup& setup) {
  const Encoder& encoder = setup.method.encoder;
  const bool row_sums = reads_features(encoder) && !decides_to_scale_columns(*setup.decisions);
  Design design{architecture_for(encoder, setup.data, row_sums ? fit_row_sums : fit_scaling)};
  if (setup.method.decoder == Decoder::Classifier) design_for_labels(setup, design);
  if (setup.method.decoder == Decoder::Unary) design_for_rows(setup, design);
  std::vector<TensorSpec> of_model = tensor_specs(design.architecture);
  // A readout's sums are large, and the quickest way to shrink a large error is to silence every
  // ReLU.
  if (design.architecture.readout && setup.method.loss == Loss::Squared) {
    for (TensorSpec& spec : of_model) {
      if (spec.name.starts_with(kClassifier)) spec.initial_bound = 0;
    }
  }
  design.tensors.insert(design.tensors.begin(), of_model.begin(), of_model.end());
  return design;
}

std::unique_ptr<Objective> make_objective(const TrainingSetup& setup, const NetworkSetup& network,
                                          Batches& batches) {
  const Decoder decoder = setup.method.decoder;
  if (decoder == Decoder::Classifier) return make_label_objective(setup, network, batches);
  if (decoder == Decoder::Unary) return make_row_objective(setup, network, batches);
  return setup.links ? make_link_objective(setup) : make_pair_objective(setup, batches);
}

/// Any other encoder is a network, whose parameters are updated together with the objective's.
class NetworkDescent final : public Descent {
 public:
  NetworkDescent(const TrainingSetup& setup, const Design& design)
      : Descent(setup),
        architecture_(design.architecture),
        parameters_(context, design.tensors, setup.options.seed),
        optimizer_(context, 1, parameters_.values().cols, setup.method.optimizer) {
    NetworkSetup network{context, architecture_, parameters_, setup.data.graph,
                         setup.data.features};
    if (design.neighborhoods.rows > 0) network.neighborhoods = &design.neighborhoods;
    batches = make_batches(setup, network);
    objective = make_objective(setup, network, *batches);
    job.count({.peak_table_bytes = parameters_.values().cols * std::int64_t{sizeof(float)}});
  }

  TrainingState state() override {
    TrainingState state = objective->state();
    state.insert({{"parameters", parameters_.values()}, {"updates", counter.view()}});
    add_prefixed(state, "parameters.", OptimizerAccess::state(optimizer_));
    return state;
  }

  HostMatrix<> embeddings() override {
    HostMatrix<> result;
    objective->with_result([&] { result = batches->embed(); });
    return result;
  }
  MatrixView<const float> last_view() override {
    MatrixView<const float> result;
    objective->with_result([&] { result = batches->embed_in_place(); });
    return result;
  }
  void read(const TakeBlock& take) override {
    const MatrixView<const float> placed = last_view();
    if (placed.empty()) return Training::read(take);
    if (take) read_blocks(context, placed, take);
  }
  std::optional<Model::Data> model() override {
    std::optional<Model::Data> result;
    if (has_table(architecture_.encoder)) return result;
    objective->with_result([&] { result = parameters_.model(context, architecture_); });
    return result;
  }
  MatrixView<float> parameters() override { return parameters_.values(); }

 private:
  std::unique_ptr<Batches> batches_for(const TrainingSetup& setup) override {
    return make_batches(
        setup, {context, architecture_, parameters_, setup.data.graph, setup.data.features});
  }
  void set_learning_rate(float rate) override { OptimizerAccess::set_rate(optimizer_, rate); }

  Encoded encode(const Batch& batch, const Pass& pass) override {
    Network& network = *batches->networks[batch.graph];
    const MatrixView<const float> outputs = network.forward(pass);
    return {{outputs, outputs}, {network.output_gradient(), network.output_gradient()}};
  }

  void backward(const Batch& batch, const Pass& pass) override {
    Network& network = *batches->networks[batch.graph];
    const MatrixView<float> outputs =
        network.output_gradient().row_block(0, network.outputs().rows);
    if (batch.weight != 1) scale(context, batch.weight, outputs, outputs);
    network.backward(pass);
  }
  MatrixView<float> gradients() override { return parameters_.gradients(); }
  void update(const Pass& pass) override {
    optimizer_.update(context, parameters_.values(), gradients(), pass.step);
  }

  Architecture architecture_;
  Parameters parameters_;
  Optimizer optimizer_;
};

}  // namespace

std::unique_ptr<SteeredTraining> make_descent(const TrainingSetup& setup) {
  const auto* lookup = std::get_if<LookupEncoder>(&setup.method.encoder);
  if (lookup != nullptr && lookup->rounds == 0)
    return std::make_unique<TableDescent>(setup, *lookup);
  return std::make_unique<NetworkDescent>(setup, design_of(setup));
}

}  // namespace hopvec
