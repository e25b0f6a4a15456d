#include <fmt/core.h>

#include "host/analysis/node_split.hpp"
#include "host/cli/input_flags.hpp"
#include "host/cli/output_flags.hpp"
#include "host/cli/run_flags.hpp"

namespace hopvec::cli {
namespace {

void add_accuracies(const TrainingReport& result, Report& report) {
  if (result.best_epoch) report.add("best_epoch", *result.best_epoch);
  if (result.train_accuracy) report.add("train_accuracy", *result.train_accuracy);
  if (result.validation_accuracy) report.add("validation_accuracy", *result.validation_accuracy);
  if (result.test_accuracy) report.add("test_accuracy", *result.test_accuracy);
}

Split default_split(const io::Labels& labels, std::uint64_t seed) {
  Split split = analysis::random_split(labels.of_nodes, 0.6, 0.2, seed);
  say(fmt::format("no --split, so at random: {} train, {} val, {} test", split.train.size(),
                  split.validation.size(), split.test.size()));
  return split;
}

class Train : public Command {
 public:
  Usage usage() override {
    return {
        "train",
        "Train a node classifier on features and labels",
        "Example:\n"
        "  hopvec train --method gcn --input edges.csv --features x.npy --labels labels.csv \\\n"
        "    --split split.csv --model gcn.safetensors --predictions predicted.csv",
        {{"Input",
          {graph_.input_flag(), methods_.restricted(nodes_.features_flag()),
           required(nodes_.labels_flag()), nodes_.split_flag(), nodes_.node_column_flag(),
           nodes_.label_column_flag(), nodes_.split_column_flag()}},
         {"Output",
          {outputs_.model_flag("--model"), outputs_.predictions_flag(), outputs_.embeddings_flag(),
           outputs_.format_flag()}},
         methods_.group(),
         run_.group(&methods_),
         graph_.group()}};
  }

  void run(Report& report) override {
    Method method = methods_.method();
    nodes_.check_split_column();
    outputs_.open({graph_.path, nodes_.features, nodes_.labels, nodes_.split}, report);
    Context context = run_.context(report);
    LoadedData loaded = graph_.load(report, nodes_.load_features());
    const io::Names& names = loaded.names;
    Dataset& data = loaded.data;
    const io::Labels labels = load_labels(nodes_.read_labels(names), names);
    data.split = nodes_.split.empty() ? default_split(labels, run_.seed)
                                      : load_split(nodes_.read_split(names), names, labels);
    data.labels = labels.of_nodes;
    if (labels.several_to_a_node()) method.loss = Loss::Logistic;
    outputs_.check(names, labels.classes);
    report.lap("read_seconds");

    Trainer trainer(context, method, data, {.seed = run_.seed});
    add_accuracies(fit(trainer, methods_.entry(), method, report), report);
    report.add_detail("classes", std::ssize(labels.classes));
    report.add_detail("metric", std::string(labels.several_to_a_node() ? "micro_f1" : "accuracy"));

    const Model model = trainer.model().with_names({.classes = labels.classes});
    if (outputs_.wants_model()) outputs_.write_model(model);
    if (outputs_.wants_embeddings()) outputs_.write_embeddings(names, trainer.embeddings(), report);
    if (outputs_.wants_predictions()) {
      outputs_.write_predictions(names, labels.classes,
                                 model.predict(context, data.graph, data.features));
    }
    report.lap("write_seconds");
  }

 private:
  GraphFlags graph_;
  NodeFlags nodes_;
  MethodFlags methods_{"train", ""};
  RunFlags run_;
  Outputs outputs_;
};

}  // namespace

std::unique_ptr<Command> train_command() {
  return std::make_unique<Train>();
}

}  // namespace hopvec::cli
