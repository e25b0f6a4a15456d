#include <fmt/core.h>

#include "host/analysis/node_split.hpp"
#include "host/cli/checkpoint_flags.hpp"
#include "host/cli/feature_file.hpp"
#include "host/cli/input_flags.hpp"
#include "host/cli/node_flags.hpp"
#include "host/cli/output_flags.hpp"
#include "host/cli/run_flags.hpp"
#include "host/cli/scores.hpp"
#include "host/cli/starting_device.hpp"
#include "host/cli/subgraph_flags.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {
namespace {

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
        "Train a classifier of nodes or graphs",
        "Examples:\n"
        "  hopvec train --method gcn --input edges.csv --features x.npy --labels labels.csv \\\n"
        "    --split split.csv --model gcn.safetensors --predictions predicted.csv\n"
        "  hopvec train --method gin --input MUTAG --folds 10",
        {{"Input",
          {graph_.input_flag(), methods_.restricted(nodes_.features.flag()),
           nodes_.node_column_flag()}},
         nodes_.label_group("Input"),
         nodes_.split_group("Input"),
         {"Graphs (--input is a TUDataset folder, or --subgraphs names them)",
          {methods_.restricted(subgraphs_.file.flag()),
           methods_.restricted(subgraphs_.readout_flag()),
           methods_.restricted(
               {"--folds", "N", "Cross-validate on N stratified folds",
                [this](const Value& value) { folds_ = static_cast<int>(value.integer(3)); }})}},
         outputs_.group("Output", "--model"),
         methods_.group(),
         run_.group(&methods_),
         checkpoints_.group(methods_),
         graph_.group(),
         layout_group({&nodes_.features, &nodes_.labels, &nodes_.split, &subgraphs_.file})}};
  }

  [[nodiscard]] bool shares_work() const override { return true; }

  void run(Report& report) override {
    Method method = methods_.method(graph_.is_folder());
    check_flags(method);
    outputs_.open({graph_.path, nodes_.features.path, nodes_.labels.path, nodes_.split.path,
                   subgraphs_.file.path},
                  checkpoints_.path, report);
    const CheckpointOptions checkpoint = checkpoints_.options();
    // A checkpoint holds the fingerprint of its labels, which settles what they meant.
    if (checkpoint.resume && std::filesystem::is_regular_file(checkpoint.path)) {
      nodes_.all_classes = nodes_.unlabelled.empty();
    }
    report.begin("read");
    StartingDevice device(run_, report.job().local_rank());
    FeatureFile& features = features_.emplace(nodes_, method, checkpoint);
    LoadedData loaded = graph_.load(report, features.reader());
    subgraphs_.load(loaded);
    const io::Labels labels = label(loaded);
    if (loaded.subgraph_names.empty()) features.leave_out(labels, loaded.data.features);
    if (labels.several_to_a_node()) method.loss = Loss::Logistic;
    if (subgraphs_.readout) {
      std::get<SubgraphLabelSimilarity>(method.similarity).readout = *subgraphs_.readout;
    }
    outputs_.check(loaded.result_names(), labels.classes);
    Context context = device.wait(report);
    report.end();
    report.add_detail("classes", std::ssize(labels.classes));
    report.add_detail("metric", std::string(labels.several_to_a_node() ? "micro_f1" : "accuracy"));

    if (folds_) {
      cross_validate(context, method, loaded.data, labels.classes, *folds_, run_.seed, report);
      if (!outputs_.wants_model() && !outputs_.wants_embeddings() && !outputs_.wants_predictions())
        return;
    }
    report.begin("train");
    Trainer trainer =
        plan(context, method, loaded.data, {.seed = run_.seed, .checkpoint = checkpoint}, report);
    const TrainingReport result = fit(trainer, methods_.entry(), method, checkpoint, report);
    report.end();
    if (!result.rare_classes.empty()) {
      say(fmt::format("leaning towards {}, such as {}; --rare-classes no does not",
                      io::counted(std::ssize(result.rare_classes), "rare class"),
                      io::shown(labels.classes[result.rare_classes.front()])));
    }
    report.add_detail("weight_decay", result.weight_decay);
    if (!folds_) add_scores(result, labels.classes, report);
    if (report.job().rank() > 0) return;
    outputs_.together([&] { write(context, std::move(trainer), loaded, labels.classes, report); });
  }

 private:
  void check_flags(const Method& method) const {
    nodes_.check();
    const bool has_subgraphs = graph_.is_folder() || !subgraphs_.file.empty();
    if (std::holds_alternative<SubgraphLabelSimilarity>(method.similarity) != has_subgraphs) {
      throw UsageError(has_subgraphs
                           ? "a folder of graphs needs --method gin"
                           : "this method needs --subgraphs FILE, or a folder as --input");
    }
    if (nodes_.labels.empty() && !graph_.is_folder()) throw UsageError("--labels is required");
    if (folds_ && !nodes_.split.empty()) throw UsageError("--split has no effect with --folds");
    if (folds_) checkpoints_.refuse("with --folds");
  }

  /// Gives the data its labels and, unless folds will, its split.
  io::Labels label(LoadedData& loaded) const {
    const io::Names& names = loaded.result_names();
    if (nodes_.labels.empty() && !loaded.graph_labels) {
      throw UsageError("--labels is required, as the folder has none for these graphs");
    }
    const auto with_clear_origin = [&](io::NodeValues rows) {
      if (!loaded.subgraph_names.empty()) return rows;
      io::check_origin(loaded.origin_in_doubt, rows.file, rows.rows, &io::NodeValue::node);
      return rows;
    };
    io::Labels labels = nodes_.labels.empty()
                            ? *loaded.graph_labels
                            : load_labels(with_clear_origin(nodes_.read_labels(names)), names);
    check_classes(labels, nodes_.labels.empty() ? graph_.path : nodes_.labels.path);
    loaded.data.labels = labels.of_nodes;
    if (folds_) return labels;
    loaded.data.split =
        nodes_.split.empty()
            ? default_split(labels, run_.seed)
            : load_split(with_clear_origin(nodes_.read_split(names)), names, labels);
    return labels;
  }

  void write(Context& context, Trainer trainer, const LoadedData& loaded, const io::Names& classes,
             Report& report) {
    report.begin("write");
    const Dataset& data = loaded.data;
    const Model model = trainer.model().with_names({.classes = classes});
    if (outputs_.wants_model()) outputs_.write_model(features_.value().to_save(model, loaded));
    HostMatrix<> embeddings;
    // The trainer ends here, so that predicting has the device's memory to itself.
    if (Trainer last = std::move(trainer); outputs_.wants_embeddings())
      embeddings = std::move(last).finish();
    if (outputs_.wants_embeddings()) {
      outputs_.write_embeddings(loaded.result_names(),
                                subgraphs_.pooled(context, FinalTable(std::move(embeddings)),
                                                  data.subgraphs, model.readout()),
                                report);
    }
    if (outputs_.wants_predictions()) {
      outputs_.write_predictions(loaded.result_names(), classes, context, model, data);
    }
    report.end();
  }

  GraphFlags graph_;
  NodeFlags nodes_;
  SubgraphFlags subgraphs_;
  std::optional<FeatureFile> features_;
  std::optional<int> folds_;
  MethodFlags methods_{"train", ""};
  RunFlags run_;
  CheckpointFlags checkpoints_;
  Outputs outputs_;
};

}  // namespace

std::unique_ptr<Command> train_command() {
  return std::make_unique<Train>();
}

}  // namespace hopvec::cli
