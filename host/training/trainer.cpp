#include "hopvec/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "hopvec/ops/dense.hpp"
#include "host/graph/weight_unit.hpp"
#include "host/model/tables.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/gather_tuner.hpp"
#include "host/store/checkpoint.hpp"
#include "host/store/model_file.hpp"
#include "host/store/run_identity.hpp"
#include "host/training/batches/enough_walks.hpp"
#include "host/training/final_table.hpp"
#include "host/training/method_rules.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "host/training/training.hpp"

namespace hopvec {
namespace {

/// The method, with a number in place of kDecayByLabels. The loss is a mean, so a decay that falls
/// as 1 / labels is one prior on the weights, which more labels outweigh.
Method with_settled_decay(Method method, std::size_t training_labels, Decisions& decisions) {
  constexpr double kUsualDecay = 5e-4;  // Kipf and Welling's, for Cora's 140 labels.
  constexpr double kFewLabels = 140;
  float& decay = method.optimizer.weight_decay;
  if (decay != kDecayByLabels) return method;
  const double share = kFewLabels / std::max(kFewLabels, static_cast<double>(training_labels));
  decay = static_cast<float>(decisions.decide("weight_decay", share * kUsualDecay, kUsualDecay));
  return method;
}

/// What the method divides the graph's weights by, unless it takes them as they are.
std::optional<double> decided_weight_unit(const TrainingSetup& setup) {
  const bool probabilities = std::holds_alternative<EdgeSimilarity>(setup.method.similarity) &&
                             setup.method.loss == Loss::Logistic;
  const double unit =
      setup.decisions->decide("weight_unit", probabilities ? 0 : weight_unit(setup.data.graph), 0);
  return unit > 0 ? std::optional(unit) : std::nullopt;
}

/// What brings a table that keeps its lengths back to the unit of the graph's weights.
float scale_of_table(const Method& method, double unit) {
  const auto* lookup = std::get_if<LookupEncoder>(&method.encoder);
  if (lookup == nullptr || lookup->normalize) return 1;
  if (method.loss == Loss::Spectral) return static_cast<float>(1 / std::sqrt(unit));
  const bool fits_weights =
      method.loss == Loss::Squared && (std::holds_alternative<EdgeSimilarity>(method.similarity) ||
                                       std::holds_alternative<KatzSimilarity>(method.similarity));
  return fits_weights ? static_cast<float>(std::sqrt(unit)) : 1;
}

/// Every training gets its weights in `unit`, and enough walks.
std::unique_ptr<Training> settled_training(const TrainingSetup& given, double unit) {
  Method method = given.method;
  if (auto* walks = std::get_if<WalkSimilarity>(&method.similarity)) {
    walks->walks_per_node = static_cast<int>(given.decisions->decide(
        "walks_per_node", enough_walks(given.data.graph, *walks), walks->walks_per_node));
  }
  std::optional<Dataset> reweighed;
  if (unit != 1) reweighed.emplace(given.data).graph = in_unit(given.data.graph, unit);
  return make_within_limit({given.context, method, reweighed ? *reweighed : given.data,
                            given.options, given.streamed, given.decisions, given.job});
}

}  // namespace

// No method meets two of these conditions.
std::unique_ptr<Training> make_training(const TrainingSetup& setup) {
  if (is_solved(setup.method)) return make_solved_training(setup);
  if (is_halved(setup.method)) return make_halved_training(setup);
  if (is_skipgram(setup.method)) return make_skipgram_training(setup);
  if (ranks_edges(setup.method)) return make_link_training(setup);
  return make_descent(setup);
}

struct Trainer::State {
  State(const Context& given, Job* shared)
      : context(given), job(shared != nullptr ? *shared : own_job) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (job.holds_memory()) std::ignore = training.release();
  }

  Context context;
  Job own_job;  ///< Unless it was given one.
  Job& job;
  std::unique_ptr<Training> training;
  Progress progress;
  TrainingReport report;
  bool unit_rows = false;
  Decoder decoder = {};
  bool relative_weights = false;
  float table_scale = 1;
  bool directed = false;
  std::optional<Checkpoint> checkpoint = {};
  std::int64_t saved_steps = 0;
  /// A gather that training repeats runs at least once in this many steps.
  std::int64_t steps_per_gather = 1;

  [[nodiscard]] kernels::Timing::When timing() const {
    if (!backend_of(context).options().tune) return kernels::Timing::Never;
    const std::int64_t left = (progress.steps - progress.steps_done) / steps_per_gather;
    return left >= kCallsThatRepayTuning ? kernels::Timing::AtOnce : kernels::Timing::OnceRepaid;
  }

  void step() {
    const ProfileRange range(context, "training step");
    training->step(progress.steps_done);
    if (++progress.steps_done % training->steps_per_epoch() != 0) return;
    report.loss = training->end_epoch(++report.epochs);
    if (training->has_converged()) progress.steps_done = progress.steps;
  }

  TrainingState whole() {
    TrainingState state = training->state();
    state.emplace("last_epoch_loss", &report.loss);
    return state;
  }

  void open_checkpoint(const TrainingSetup& setup) {
    std::ignore = whole();  // A training that has no state refuses here.
    checkpoint = Checkpoint(context, job, setup.options.checkpoint,
                            run_identity(context, setup.method, setup.data, setup.options),
                            *setup.decisions, training->steps_per_epoch(), training->layout());
    const auto state_at = [&](std::int64_t steps_done) {
      training->seek(saved_steps = progress.steps_done = steps_done);
      return whole();
    };
    if (checkpoint->resume(state_at)) training->restored();
    report.epochs = static_cast<int>(progress.steps_done / training->steps_per_epoch());
  }

  void save_checkpoint() {
    const std::int64_t steps = training->steps_in_state(progress.steps_done);
    if (!checkpoint || saved_steps == steps) return;
    checkpoint->save(steps, whole());
    saved_steps = steps;
  }

  void start(const TrainingSetup& given);
  TrainingReport fit(const ProgressCallback& callback);

  [[nodiscard]] Model finished(Model::Data model) const {
    model.architecture.relative_weights = relative_weights;
    model.directed = directed;
    return Access::wrap<Model>(std::move(model));
  }

  [[nodiscard]] Model table_model(HostMatrix<> table) const {
    return finished(lookup_model(std::move(table), training->relations(), decoder));
  }

  void require_finite_loss() const {
    require(std::isfinite(report.loss), "the loss is {} in epoch {}; try a lower learning rate",
            report.loss, report.epochs);
  }
};

Trainer::Trainer(Context& context, const Method& method, const Dataset& data,
                 const TrainerOptions& options)
    : Trainer(context, method, data, options, nullptr) {}

Trainer TrainerAccess::start(Context& context, const Method& method, const Dataset& data,
                             const TrainerOptions& options, Job& job) {
  return {context, method, data, options, &job};
}

Trainer::Trainer(Context& context, const Method& method, const Dataset& data,
                 const TrainerOptions& options, Job* job)
    : state_(std::make_unique<State>(context, job)) {
  Job& used = state_->job;
  if (options.communicator) used.join(*options.communicator);
  used.together([&] {
    used.link_devices(context.device());
    if (used.rank() == 0) Checkpoint::check_replaceable(options.checkpoint);
    state_->start({context, method, data, options, false,
                   std::make_shared<Decisions>(Checkpoint::decisions(options.checkpoint, used)),
                   used});
  });
}

void Trainer::State::start(const TrainingSetup& given) {
  const Dataset& data = given.data;
  const TrainerOptions& options = given.options;
  const Method method = with_settled_decay(given.method, data.split.train.size(), *given.decisions);
  const TrainingSetup setup{given.context, method, data, options, false, given.decisions, job};
  check_method(method);
  require(data.graph.nodes() > 0, "the graph has no nodes");
  check_job(setup);
  const std::optional<double> unit = decided_weight_unit(setup);
  training = settled_training(setup, unit.value_or(1));
  relative_weights = unit.has_value();
  table_scale = scale_of_table(method, unit.value_or(1));
  report.weight_decay = method.optimizer.weight_decay;
  progress.steps = training->steps_per_epoch() * method.epochs;
  const bool whole_graphs =
      std::holds_alternative<AggregationEncoder>(method.encoder) && method.sampling.fanout.empty();
  steps_per_gather = whole_graphs ? training->distinct_steps() : training->steps_per_epoch();
  const auto* lookup = std::get_if<LookupEncoder>(&method.encoder);
  unit_rows = (lookup != nullptr && lookup->normalize) || has_unit_rows(method.decoder);
  decoder = method.decoder;
  directed = data.graph.directed();
  if (const std::int64_t width = options.start.embeddings.cols; !options.start.embeddings.empty()) {
    require(lookup == nullptr || width == lookup->dimensions,
            "the initial embeddings have {} dimensions, but the method has {}", width,
            embedding_width(method.encoder));
    training->start_from({options.start, data.graph, table_scale});
  }
  require(!options.checkpoint.resume || !options.checkpoint.path.empty(),
          "resuming needs a checkpoint's path");
  if (!options.checkpoint.path.empty()) open_checkpoint(setup);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

// The ranks' clocks and callbacks differ, so they agree on each save and on stopping.
TrainingReport Trainer::State::fit(const ProgressCallback& callback) {
  require_finite_loss();
  const TuningScope scope(context, timing());
  std::vector<TunedGather>& tuned = backend_of(context).timing().made;
  tuned.clear();
  while (progress.steps_done < progress.steps) {
    step();
    require_finite_loss();
    if (checkpoint && job.any(checkpoint->due())) save_checkpoint();
    if (job.any(callback && !callback(progress))) break;
  }
  save_checkpoint();
  report.tuned.insert(report.tuned.end(), tuned.begin(), tuned.end());
  TrainingReport result = report;
  const TuningScope last_pass(context, kernels::Timing::Never);
  training->complete(result);
  return result;
}

TrainingReport Trainer::fit(const ProgressCallback& progress) {
  TrainingReport report;
  state_->job.together([&] { report = state_->fit(progress); });
  return report;
}

Progress Trainer::progress() const {
  return state_->progress;
}

HostMatrix<> Trainer::embeddings() {
  HostMatrix<> embeddings;
  state_->job.together([&] { embeddings = state_->training->embeddings(); });
  if (state_->unit_rows) normalize_rows(embeddings, host_threads(state_->context));
  if (state_->table_scale != 1) {
    for (float& value : embeddings.values) value *= state_->table_scale;
  }
  // A solver that was stopped early may have only zeros yet.
  require(state_->progress.steps_done < state_->progress.steps || embeddings.values.empty() ||
              std::ranges::any_of(embeddings.values, [](float value) { return value != 0; }),
          "every vector is 0: this method finds nothing in the input that sets one node apart from "
          "another");
  return embeddings;
}

void Trainer::read_embeddings(const TakeBlock& take) {
  const State& state = *state_;
  state.job.together([&] {
    state.training->read(state.job.rank() > 0
                             ? TakeBlock()
                             : rescaling(state.context, state.unit_rows, state.table_scale, take));
  });
}

HostMatrix<> Trainer::finish() && {
  return TrainerAccess::finish(std::move(*this)).whole();
}

void Trainer::finish_into(MatrixView<float> out) && {
  Trainer ending = std::move(*this);
  State& state = *ending.state_;
  const bool stays = out.device.kind == DeviceKind::Cuda && state.table_scale == 1;
  MatrixView<const float> placed;
  if (stays) state.job.together([&] { placed = state.training->last_view(); });
  if (placed.empty()) return copy(state.context, ending.embeddings().view(), out);
  copy(state.context, placed, out);
  if (state.unit_rows) activate(state.context, {.normalize = true}, out);
}

FinalTable TrainerAccess::finish(Trainer trainer) {
  Trainer ending = std::move(trainer);  // A parameter would outlive the caller's next call.
  const Trainer::State& state = *ending.state_;
  Matrix<>* table = nullptr;
  if (state.table_scale == 1) state.job.together([&] { table = state.training->last_table(); });
  if (table == nullptr) return FinalTable(ending.embeddings());
  return {state.context, std::move(*table), state.unit_rows};
}

void TrainerAccess::save_table(const Trainer& trainer, const FinalTable& table, ModelNames names,
                               const std::filesystem::path& path) {
  const auto pour = [&](const ByteSink& sink) {
    table.read([&](MatrixView<const float> block) {
      sink({reinterpret_cast<const char*>(block.data), block.rows * block.cols * sizeof(float)});
    });
  };
  const StoredTensor poured{kDtype<float>,
                            {table.rows(), table.cols()},
                            table.rows() * table.cols() * sizeof(float),
                            pour};
  const Model shell = trainer.state_->table_model({table.rows(), table.cols()});
  save_model(data_of(shell.with_names(std::move(names))), path, {{kLookupTable, poured}});
}

Model Trainer::model() {
  std::optional<Model::Data> model;
  state_->job.together([&] { model = state_->training->model(); });
  return model ? state_->finished(std::move(*model)) : state_->table_model(embeddings());
}

}  // namespace hopvec
