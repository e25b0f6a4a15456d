// Training a preset, and running a saved model.
#include <cmath>
#include <sstream>

#include "hopvec/trainer.hpp"
#include "host/bindings/c/boundary.hpp"
#include "host/graph/entries.hpp"
#include "host/settings/preset.hpp"

using namespace hopvec;
using namespace hopvec::c;

struct hopvec_model : Model {};  // NOLINT(readability-identifier-naming)

namespace {

template <typename T>
std::vector<T> listed(const T* values, std::int64_t count, const char* name) {
  if (count == 0) return {};
  const T* first = &present(values, name);
  return {first, first + count};
}

void add_labels(const hopvec_dataset& given, Dataset& data) {
  Csr& labels = data.labels;
  labels.rows = given.nodes;
  for (NodeId node = 0; node < given.nodes; ++node) {
    const std::int32_t label = given.labels[node];
    require(label >= -1, "node {} has the label {}; it must be -1 or a class", node, label);
    if (label >= 0) {
      labels.indices.push_back(label);
      labels.cols = std::max(labels.cols, std::int64_t{label} + 1);
      choice(given.parts == nullptr ? 0 : given.parts[node],
             {&data.split.train, &data.split.validation, &data.split.test}, "a node's part")
          ->push_back(node);
    }
    labels.offsets.push_back(std::ssize(labels.indices));
  }
}

Dataset convert(Context& context, const hopvec_dataset* dataset) {
  const auto given = read(&present(dataset, "data"), "data");
  require(given.edges >= 0, "the data has {} edges", given.edges);
  Dataset data{Graph({given.nodes, listed(given.sources, given.edges, "sources"),
                      listed(given.targets, given.edges, "targets"),
                      listed(given.weights, given.weights == nullptr ? 0 : given.edges, "weights"),
                      given.directed != 0})};
  const auto features = view<const float>(given.features, {}, "features");
  require(features.rows >= 0 && features.cols >= 0, "features has a negative size");
  if (!features.empty()) data.features = to_host(context, features);
  if (given.labels != nullptr) add_labels(given, data);
  return data;
}

std::vector<settings::Value> parse_settings(const char* text) {
  std::vector<settings::Value> values;
  std::istringstream words(text == nullptr ? "" : text);
  for (std::string word; words >> word;) {
    const std::size_t mark = word.find('=');
    require(mark != std::string::npos, "the setting '{}' must look like name=value", word);
    values.push_back({word.substr(0, mark), word.substr(mark + 1)});
  }
  return values;
}

template <typename T>
void deliver(Context& context, const HostMatrix<T>& result, hopvec_matrix to, const char* name) {
  require(to.rows == result.rows && to.cols == result.cols, "{} is {} x {}, but must be {} x {}",
          name, to.rows, to.cols, result.rows, result.cols);
  copy(context, result.view(), view<T>(to, {}, name));
}

void deliver_scores(const TrainingReport& result, double (ClassScore::*score)() const, double* to,
                    std::int64_t classes) {
  if (to == nullptr) return;
  std::fill_n(to, classes, NAN);
  std::ranges::transform(result.test_classes, to, score);
}

/// Labels of -1 and 1 would otherwise score 100%.
void check_two_classes(const std::vector<NodeId>& labels) {
  if (labels.empty() || std::ranges::min(labels) < std::ranges::max(labels)) return;
  fail("every labelled node has the class {}; classes count from 0, and -1 means no label",
       labels.front());
}

}  // namespace

hopvec_status hopvec_train(hopvec_context* context, const char* method, const hopvec_dataset* data,
                           const hopvec_train_options* options, hopvec_model** model,
                           hopvec_training_report* report) {
  return create(model, [&] {
    const auto given = read(options, "options");
    if (report != nullptr) known_size(*report, "report");
    const Dataset dataset = convert(present(context, "context"), data);
    check_two_classes(dataset.labels.indices);
    const settings::Preset preset =
        settings::preset(&present(method, "method"), parse_settings(given.settings), dataset);
    Trainer trainer(*context, preset.method, dataset, {.seed = given.seed});
    const TrainingReport result = trainer.fit([&](const Progress& at) {
      if (given.progress != nullptr &&
          given.progress(given.progress_state, at.steps_done, at.steps) == 0) {
        throw Stopped("the progress callback stopped training");
      }
      return true;
    });
    if (report != nullptr) {
      write({0, result.loss, result.train_accuracy.value_or(NAN),
             result.validation_accuracy.value_or(NAN), result.test_accuracy.value_or(NAN),
             result.test_macro_f1.value_or(NAN), result.majority_accuracy.value_or(NAN)},
            *report, "report");
    }
    deliver_scores(result, &ClassScore::precision, given.test_precision, dataset.labels.cols);
    deliver_scores(result, &ClassScore::recall, given.test_recall, dataset.labels.cols);
    return trainer.model();
  });
}

hopvec_status hopvec_model_load(const char* path, hopvec_model** model) {
  return create(model, [&] { return Model::load(&present(path, "path")); });
}

hopvec_status hopvec_model_save(const hopvec_model* model, const char* path) {
  return guarded([&] { present(model, "model").save(&present(path, "path")); });
}

void hopvec_model_destroy(hopvec_model* model) {
  delete model;
}

hopvec_status hopvec_model_describe(const hopvec_model* model, hopvec_model_info* info) {
  return guarded([&] {
    const Model& own = present(model, "model");
    const std::optional<bool> directed = own.directed();
    write({0, own.dimensions(), own.feature_width(), own.classes(), directed ? int{*directed} : -1},
          present(info, "info"), "info");
  });
}

hopvec_status hopvec_model_embed(hopvec_context* context, const hopvec_model* model,
                                 const hopvec_dataset* data, hopvec_matrix embeddings) {
  return guarded([&] {
    const Dataset dataset = convert(present(context, "context"), data);
    deliver(*context, present(model, "model").embed(*context, dataset.graph, dataset.features),
            embeddings, "embeddings");
  });
}

hopvec_status hopvec_model_predict(hopvec_context* context, const hopvec_model* model,
                                   const hopvec_dataset* data, hopvec_matrix predicted) {
  return guarded([&] {
    const Dataset dataset = convert(present(context, "context"), data);
    const Csr classes = present(model, "model").predict(*context, dataset.graph, dataset.features);
    auto marks = HostMatrix<std::int32_t>::zeros(classes.rows, classes.cols);
    for_each_entry(classes.view(), [&](NodeId node, NodeId own, float) { marks(node, own) = 1; });
    deliver(*context, marks, predicted, "predicted");
  });
}

hopvec_status hopvec_model_probabilities(hopvec_context* context, const hopvec_model* model,
                                         const hopvec_dataset* data, hopvec_matrix probabilities) {
  return guarded([&] {
    const Dataset dataset = convert(present(context, "context"), data);
    deliver(*context,
            present(model, "model").probabilities(*context, dataset.graph, dataset.features),
            probabilities, "probabilities");
  });
}
