#include "hopvec/model.hpp"

#include <numeric>
#include <utility>

#include "host/graph/weight_unit.hpp"
#include "host/model/answers.hpp"
#include "host/model/encoders.hpp"
#include "host/model/features.hpp"
#include "host/model/input.hpp"
#include "host/model/placed_graph.hpp"
#include "host/model/readout.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/runtime/op_call.hpp"
#include "host/runtime/refusal.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

enum class Result { Embeddings, Logits };

/// For the caller's whole graph: a batch of its subgraphs has no unit of its own.
Graph as_read_by(const Architecture& architecture, const Graph& graph) {
  return architecture.relative_weights ? in_unit(graph, weight_unit(graph)) : graph;
}

HostMatrix<> infer_in_blocks_that_fit(const NetworkSetup& setup, std::size_t layers) {
  constexpr std::int64_t kMostRows = 4096;
  check_features(setup);
  Job alone;
  PlacedGraph graph = place_on_host(setup, alone);
  for (std::int64_t rows = kMostRows;; rows /= 2) {
    try {
      return infer_in_blocks(setup.context, setup.architecture, setup.parameters, graph, layers,
                             rows);
    } catch (const OutOfMemory&) {
      if (rows == 1) throw;
    }
  }
}

/// It is given a result that lasts for the call, on the device or on the host.
using Take = std::function<void(MatrixView<const float>)>;

void infer_at_once(Context& context, const Model::Data& data, Result result, const Graph& graph,
                   const Features& features, const Csr* subgraphs, const Take& take) {
  Parameters parameters(context, tensor_specs(data.architecture), *data.tensors);
  const auto network =
      make_network({context, data.architecture, parameters, graph, features, subgraphs});
  take(result == Result::Logits ? network->forward({}) : network->embed_in_place());
}

/// On the whole graph at once. If that does not fit, layer by layer in blocks of rows, or on the
/// host if the encoder has no such blocks or not even one row fits.
void infer(Context& context, const Model::Data& data, Result result, const Graph& graph,
           const Features& features, const Csr* subgraphs, const Take& take) {
  const auto fits = [](const auto& attempt) {
    try {
      attempt();
      return true;
    } catch (const Refusal&) {
      throw;
    } catch (const OutOfMemory&) {
      return false;
    }
  };
  if (fits([&] { infer_at_once(context, data, result, graph, features, subgraphs, take); })) return;
  const Architecture& architecture = data.architecture;
  const auto in_blocks = [&] {
    Parameters parameters(context, tensor_specs(architecture), *data.tensors);
    const std::size_t layers =
        result == Result::Logits ? aggregating_layers(architecture)
                                 : std::get<AggregationEncoder>(architecture.encoder).widths.size();
    take(infer_in_blocks_that_fit({context, architecture, parameters, graph, features}, layers)
             .view());
  };
  if (runs_on_blocks(architecture.encoder) && subgraphs == nullptr && fits(in_blocks)) return;
  const ContextOptions& device = backend_of(context).options();
  Context host(
      {.threads = device.threads, .precision = device.precision, .memory_limit = free_memory({})});
  infer_at_once(host, data, result, graph, features, subgraphs, take);
}

void with_embeddings(Context& context, const Model::Data& data, const Graph& graph,
                     const Features& features, const Take& take) {
  const Architecture& architecture = data.architecture;
  if (!std::holds_alternative<LookupEncoder>(architecture.encoder)) {
    return infer(context, data, Result::Embeddings, as_read_by(architecture, graph), features,
                 nullptr, take);
  }
  require(graph.nodes() == architecture.inputs,
          "this model is a table of {} nodes, and cannot embed a graph of {}", architecture.inputs,
          graph.nodes());
  take(data.tensors->at(kLookupTable).view());
}

void with_logits(Context& context, const Model::Data& data, const Graph& graph,
                 const Features& features, const Csr& subgraphs, const Take& take) {
  const Graph read = as_read_by(data.architecture, graph);
  if (!data.architecture.readout) {
    require(subgraphs.rows == 0, "this model classifies nodes, not subgraphs");
    return infer(context, data, Result::Logits, read, features, nullptr, take);
  }
  check_subgraphs(subgraphs, graph.nodes());
  checked_width(features, graph.nodes());
  std::vector<NodeId> all(subgraphs.rows);
  std::iota(all.begin(), all.end(), 0);
  const Dataset batch = batch_of(read, features, subgraphs, {}, all);
  infer(context, data, Result::Logits, batch.graph, batch.features, &batch.subgraphs, take);
}

Take fetch_to(Context& context, HostMatrix<>& result) {
  return [&](MatrixView<const float> made) { result = to_host(context, made); };
}

void check_classifies(const Model& model) {
  require(!model.regresses(), "this model is a regression, so it has no classes");
  require(model.classes() > 0, "this model was not trained on labels, so it predicts none");
}

template <typename T>
void check_result(Context& context, MatrixView<T> out, std::int64_t rows, std::int64_t cols) {
  require(out.rows == rows && out.cols == cols, "the result is {} x {}, but must be {} x {}",
          out.rows, out.cols, rows, cols);
  if (out.device != Device{}) OpCall(context, "Model").matrix("the result", out);
  require(out.empty() || (out.data != nullptr && out.stride >= cols),
          "the result is null, or its rows overlap");
}

std::int64_t answered_rows(const Model& model, const Graph& graph, const Csr& subgraphs) {
  return model.readout() && subgraphs.rows > 0 ? subgraphs.rows : graph.nodes();
}

/// Runs step(logits, answers) where the logits lie, and brings the answers to `out`.
template <typename T, typename MakeStep>
Take answer_into(Context& context, MatrixView<T> out, MakeStep step) {
  return [&context, out, step](MatrixView<const float> logits) {
    Context there = logits.device == context.device() ? context : Context();
    const bool in_place = out.device == logits.device;
    Matrix<T> staged(there, in_place ? 0 : out.rows, out.cols);
    run_step(there, step(logits, in_place ? out : staged.view()));
    if (!in_place) copy(context, staged.view(), out);
  };
}

void check_names(const std::vector<std::string>& names, std::int64_t count, const char* what) {
  require(names.empty() || std::ssize(names) == count, "there are {} names for the model's {} {}",
          names.size(), count, what);
}

}  // namespace

std::int64_t Model::feature_width() const {
  return reads_features(data_->architecture.encoder) ? data_->architecture.inputs : 0;
}

bool Model::inductive() const {
  return !std::holds_alternative<LookupEncoder>(data_->architecture.encoder);
}

std::optional<bool> Model::directed() const {
  return data_->directed;
}

std::optional<Reduce> Model::readout() const {
  return data_->architecture.readout;
}

std::int64_t Model::dimensions() const {
  return embedding_width(data_->architecture.encoder);
}

std::int64_t Model::classes() const {
  return regresses() ? 0 : data_->architecture.classes;
}

bool Model::multi_label() const {
  return data_->architecture.multi_label;
}

bool Model::regresses() const {
  return data_->architecture.targets.spread > 0;
}

std::optional<Decoder> Model::relation_decoder() const {
  if (data_->architecture.relations == 0) return std::nullopt;
  return data_->architecture.relation_decoder;
}

MatrixView<const float> Model::relations() const {
  return relation_decoder() ? data_->tensors->at(kRelations).view() : MatrixView<const float>{};
}

const ModelNames& Model::names() const {
  return data_->names;
}

Model Model::with_names(ModelNames names) const {
  check_names(names.classes, classes(), "classes");
  check_names(names.nodes, feature_width() == 0 ? data_->architecture.inputs : 0, "stored nodes");
  check_names(names.relations, data_->architecture.relations, "relations");
  std::int64_t features = 0;
  for (const FeatureColumn& column : names.columns) features += column.features();
  require(names.columns.empty() || features == feature_width(),
          "the columns give {} features, but the model reads {}", features, feature_width());
  Data data = *data_;
  data.names = std::move(names);
  return Model(std::make_shared<Data>(std::move(data)));
}

HostMatrix<> Model::embed(Context& context, const Graph& graph, const Features& features) const {
  HostMatrix<> embeddings;
  with_embeddings(context, *data_, graph, features, fetch_to(context, embeddings));
  return embeddings;
}

Csr Model::predict(Context& context, const Graph& graph, const Features& features,
                   const Csr& subgraphs) const {
  check_classifies(*this);
  HostMatrix<> logits;
  with_logits(context, *data_, graph, features, subgraphs, fetch_to(context, logits));
  return predicted_classes(logits, multi_label());
}

HostMatrix<> Model::probabilities(Context& context, const Graph& graph, const Features& features,
                                  const Csr& subgraphs) const {
  check_classifies(*this);
  HostMatrix<> logits;
  with_logits(context, *data_, graph, features, subgraphs, fetch_to(context, logits));
  return class_probabilities(std::move(logits), multi_label());
}

std::vector<double> Model::estimates(Context& context, const Graph& graph, const Features& features,
                                     const Csr& subgraphs) const {
  std::vector<double> numbers(answered_rows(*this, graph, subgraphs));
  estimates_into(context, graph, features, {numbers.data(), std::ssize(numbers)}, subgraphs);
  return numbers;
}

void Model::embed_into(Context& context, const Graph& graph, const Features& features,
                       MatrixView<float> out) const {
  check_result(context, out, graph.nodes(), dimensions());
  with_embeddings(context, *data_, graph, features,
                  [&](MatrixView<const float> made) { copy(context, made, out); });
}

void Model::predict_into(Context& context, const Graph& graph, const Features& features,
                         MatrixView<std::int32_t> out, const Csr& subgraphs) const {
  check_classifies(*this);
  check_result(context, out, answered_rows(*this, graph, subgraphs),
               out.cols == 1 && !multi_label() ? 1 : classes());
  const auto step = [this](MatrixView<const float> logits, MatrixView<std::int32_t> to) {
    return kernels::ChooseClasses{logits.rows, logits, multi_label(), to};
  };
  with_logits(context, *data_, graph, features, subgraphs, answer_into(context, out, step));
}

void Model::probabilities_into(Context& context, const Graph& graph, const Features& features,
                               MatrixView<float> out, const Csr& subgraphs) const {
  check_classifies(*this);
  check_result(context, out, answered_rows(*this, graph, subgraphs), classes());
  const auto step = [this](MatrixView<const float> logits, MatrixView<float> to) {
    return kernels::WeighClasses{logits.rows, logits, multi_label(), to};
  };
  with_logits(context, *data_, graph, features, subgraphs, answer_into(context, out, step));
}

void Model::estimates_into(Context& context, const Graph& graph, const Features& features,
                           Span<double> out, const Csr& subgraphs) const {
  require(regresses(), "this model is no regression, so it estimates no numbers");
  const MatrixView<double> column = as_matrix(out, out.size, 1);
  check_result(context, column, answered_rows(*this, graph, subgraphs), 1);
  const auto step = [scale = data_->architecture.targets](MatrixView<const float> logits,
                                                          MatrixView<double> to) {
    return kernels::RestoreTargets{logits.rows, logits, scale.mean, scale.spread, to};
  };
  with_logits(context, *data_, graph, features, subgraphs, answer_into(context, column, step));
}

}  // namespace hopvec
