// Training a preset, and running a saved model.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "hopvec/trainer.hpp"
#include "host/bindings/c/csr.hpp"
#include "host/settings/preset.hpp"

using namespace hopvec;
using namespace hopvec::c;

struct hopvec_model : Model {};  // NOLINT(readability-identifier-naming)

namespace {

IndexSpan ends_of(const std::int32_t* narrow, const std::int64_t* wide, std::int64_t count,
                  Device device, const char* name) {
  require(narrow == nullptr || wide == nullptr, "{0} and {0}64 are both set", name);
  if (wide != nullptr) return Span<const std::int64_t>{wide, count, device};
  return Span<const std::int32_t>{count == 0 ? nullptr : &present(narrow, name), count, device};
}

Features features_of(Context& context, const hopvec_dataset& given, Device device) {
  const auto dense = view<const float>(given.features, device, "features");
  require(dense.rows >= 0 && dense.cols >= 0, "features has a negative size");
  if (given.sparse_features != nullptr) {
    require(dense.empty(), "features and sparse_features are both set");
    const GivenMatrix rows = matrix_of(given.sparse_features, context.device(), "sparse_features");
    Csr sparse = to_csr(context, rows.cols, rows.row_array, rows.indices);
    sparse.weights = to_host(context, rows.weights);  // They may be missing.
    return sparse;
  }
  if (dense.empty()) return {};
  if (device.kind == DeviceKind::Cuda) return FeatureView{context, dense};
  return to_host(context, dense);
}

struct GivenData : Dataset {
  Device results;
};

GivenData convert(Context& context, const hopvec_dataset* dataset, bool with_labels = false) {
  const auto given = read(&present(dataset, "data"), "data");
  require(given.edges >= 0, "the data has {} edges", given.edges);
  const Device device = given.on_device != 0 ? context.device() : Device{};
  const EdgeArrays edges{given.nodes,
                         ends_of(given.sources, given.sources64, given.edges, device, "sources"),
                         ends_of(given.targets, given.targets64, given.edges, device, "targets"),
                         optional_span(given.weights, given.edges, device), given.directed != 0};
  GivenData data{{Graph(context, edges), features_of(context, given, device)},
                 given.results_on_device != 0 ? context.device() : Device{}};
  if (!with_labels) return data;
  require(given.left_nodes >= 0 && given.left_nodes <= given.nodes,
          "left_nodes is {}, but there are {} nodes", given.left_nodes, given.nodes);
  data.left_nodes = static_cast<NodeId>(given.left_nodes);
  if (given.relations != nullptr) {
    const auto listed = [&](auto ids) {
      const auto all = to_host(context, ids);
      return std::vector<NodeId>(all.begin(), all.end());
    };
    data.triples = {std::visit(listed, edges.sources),
                    listed(Span{given.relations, given.edges, device}),
                    std::visit(listed, edges.targets)};
  }
  require(given.labels == nullptr || given.numbers == nullptr, "labels and numbers are both set");
  const auto parts = optional_span(given.parts, given.nodes, device);
  if (given.labels != nullptr)
    set_labels(context, data, {given.labels, given.nodes, device}, parts);
  if (given.numbers != nullptr)
    set_targets(context, data, {given.numbers, given.nodes, device}, parts);
  return data;
}

hopvec_text text_of(const std::string& name) {
  return {name.c_str(), name.size()};
}

hopvec_text name_at(const std::vector<std::string>& names, std::int64_t index, const char* what) {
  require(index >= 0 && index < std::ssize(names),
          "the model names {} {}, so none has the index {}", names.size(), what, index);
  return text_of(names[index]);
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
    const GivenData dataset = convert(present(context, "context"), data, true);
    check_two_classes(dataset.labels.indices);
    const settings::Preset preset =
        settings::preset(&present(method, "method"), parse_settings(given.settings), dataset);
    require(given.use_communicator != 0 || given.communicator == 0,
            "communicator is set, but use_communicator is not");
    TrainerOptions how{.seed = given.seed};
    if (given.use_communicator != 0) how.communicator = given.communicator;
    Trainer trainer(*context, preset.method, dataset, how);
    bool goes_on = true;
    const TrainingReport result = trainer.fit([&](const Progress& at) {
      return goes_on = given.progress == nullptr ||
                       given.progress(given.progress_state, at.steps_done, at.steps) != 0;
    });
    // It may have been another rank's.
    if (!goes_on || trainer.progress().steps_done < trainer.progress().steps) {
      throw Stopped("the progress callback stopped training");
    }
    if (report != nullptr) {
      const RegressionScore validation = result.validation_fit.value_or(RegressionScore{NAN, NAN});
      const RegressionScore test = result.test_fit.value_or(RegressionScore{NAN, NAN});
      write({0, result.loss, result.train_accuracy.value_or(NAN),
             result.validation_accuracy.value_or(NAN), result.test_accuracy.value_or(NAN),
             result.test_macro_f1.value_or(NAN), result.majority_accuracy.value_or(NAN),
             validation.rmse, validation.r2, test.rmse, test.r2},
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
    const ModelNames& names = own.names();
    write({0, own.dimensions(), own.feature_width(), own.classes(), directed ? int{*directed} : -1,
           std::int64_t{own.multi_label()}, std::int64_t{own.regresses()},
           std::ssize(names.classes), std::ssize(names.nodes),
           names.columns.empty() ? 0 : own.feature_width(), own.relations().rows},
          present(info, "info"), "info");
  });
}

hopvec_status hopvec_model_class_name(const hopvec_model* model, std::int64_t index,
                                      hopvec_text* name) {
  return guarded([&] {
    present(name, "name") = name_at(present(model, "model").names().classes, index, "classes");
  });
}

hopvec_status hopvec_model_relation_name(const hopvec_model* model, int64_t index,
                                         hopvec_text* name) {
  return guarded([&] {
    present(name, "name") = name_at(present(model, "model").names().relations, index, "relations");
  });
}

hopvec_status hopvec_model_relations(const hopvec_model* model, hopvec_matrix relations) {
  return guarded([&] {
    const MatrixView<const float> rows = present(model, "model").relations();
    const MatrixView<float> out = view<float>(relations, Device{}, "relations");
    require(out.rows == rows.rows && out.cols == rows.cols,
            "relations must be {} x {}, not {} x {}", rows.rows, rows.cols, out.rows, out.cols);
    for (std::int64_t row = 0; row < rows.rows; ++row)
      std::copy_n(rows.data + row * rows.stride, rows.cols, out.data + row * out.stride);
  });
}

hopvec_status hopvec_model_node_name(const hopvec_model* model, std::int64_t index,
                                     hopvec_text* name) {
  return guarded([&] {
    present(name, "name") = name_at(present(model, "model").names().nodes, index, "nodes");
  });
}

hopvec_status hopvec_model_feature_name(const hopvec_model* model, std::int64_t index,
                                        hopvec_text* column, hopvec_text* category) {
  return guarded([&] {
    std::int64_t first = 0;
    for (const FeatureColumn& own : present(model, "model").names().columns) {
      const std::int64_t place = index - first;
      first += static_cast<std::int64_t>(own.features());
      if (place < 0 || index >= first) continue;
      present(column, "column") = text_of(own.name);
      present(category, "category") =
          own.categories.empty() ? hopvec_text{"", 0} : text_of(own.categories[place]);
      return;
    }
    fail("the model names {} features, so none has the index {}", first, index);
  });
}

hopvec_status hopvec_model_embed(hopvec_context* context, const hopvec_model* model,
                                 const hopvec_dataset* data, hopvec_matrix embeddings) {
  return guarded([&] {
    const GivenData given = convert(present(context, "context"), data);
    present(model, "model")
        .embed_into(*context, given.graph, given.features,
                    view<float>(embeddings, given.results, "embeddings"));
  });
}

hopvec_status hopvec_model_predict(hopvec_context* context, const hopvec_model* model,
                                   const hopvec_dataset* data, hopvec_matrix predicted) {
  return guarded([&] {
    const GivenData given = convert(present(context, "context"), data);
    present(model, "model")
        .predict_into(*context, given.graph, given.features,
                      view<std::int32_t>(predicted, given.results, "predicted"));
  });
}

hopvec_status hopvec_model_probabilities(hopvec_context* context, const hopvec_model* model,
                                         const hopvec_dataset* data, hopvec_matrix probabilities) {
  return guarded([&] {
    const GivenData given = convert(present(context, "context"), data);
    present(model, "model")
        .probabilities_into(*context, given.graph, given.features,
                            view<float>(probabilities, given.results, "probabilities"));
  });
}

hopvec_status hopvec_model_estimates(hopvec_context* context, const hopvec_model* model,
                                     const hopvec_dataset* data, double* estimates) {
  return guarded([&] {
    const GivenData given = convert(present(context, "context"), data);
    present(model, "model")
        .estimates_into(*context, given.graph, given.features,
                        {estimates, given.graph.nodes(), given.results});
  });
}
