#include <fmt/core.h>

#include "host/cli/checkpoint_flags.hpp"
#include "host/cli/feature_file.hpp"
#include "host/cli/new_nodes.hpp"
#include "host/cli/node_flags.hpp"
#include "host/cli/output_flags.hpp"
#include "host/cli/run_flags.hpp"
#include "host/cli/scale.hpp"
#include "host/cli/starting_device.hpp"
#include "host/cli/stored_embeddings.hpp"
#include "host/cli/subgraph_flags.hpp"
#include "host/io/tu_folder.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

/// The rest of PecanPy's command line. None of it changes a result, or else it is refused.
FlagGroup pecanpy_flags() {
  const auto accept = [](const Value&) {};
  const auto refuse = [](const Value& value) {
    throw UsageError(value.flag + " asks for node2vec+, which hopvec does not have");
  };
  const auto mode = [](const Value& value) {
    std::ignore = value.index(
        {"DenseOTF", "FirstOrderUnweighted", "PreComp", "PreCompFirstOrder", "SparseOTF"});
    say("--mode is not needed: hopvec has one exact sampler for every graph");
  };
  const auto task = [](const Value& value) {
    if (value.text == "pecanpy") return;
    throw UsageError("--task converts graphs for PecanPy; hopvec reads the edge list as it is");
  };
  const auto gamma = [refuse](const Value& value) {
    if (value.not_negative() != 0) refuse(value);
  };
  return {"",
          {{"--mode", "NAME", "", mode},
           {"--task", "NAME", "", task},
           {"--verbose", "", "", accept},
           {"--implicit_ids", "", "", accept},
           {"--extend", "", "", refuse},
           {"--gamma", "X", "", gamma}}};
}

class Embed : public Command {
 public:
  Usage usage() override {
    return {
        "embed",
        "Learn a vector for each node, or apply a saved model",
        "Examples:\n"
        "  hopvec embed --input edges.csv --output graph.emb --p 0.5 --q 2\n"
        "  hopvec embed --method sage --input edges.csv --features x.npy --output z.npz\n"
        "  hopvec embed --model m.safetensors --input new.csv --features x.npy --output z.csv",
        {{"Files",
          {graph_.input_flag(), methods_.restricted(nodes_.features.flag()),
           nodes_.node_column_flag(),
           text_flag("--model", "FILE", "Apply this saved model; do not train", model_),
           methods_.restricted(init_.flag()), subgraphs_.file.flag(), subgraphs_.readout_flag()}},
         outputs_.group("Files", "--save-model"),
         methods_.group(),
         run_.group(&methods_),
         checkpoints_.group(methods_),
         graph_.group(),
         layout_group({&nodes_.features, &init_, &subgraphs_.file}),
         pecanpy_flags()}};
  }

  [[nodiscard]] bool shares_work() const override { return true; }

  void run(Report& report) override {
    if (!nodes_.node_column.empty() && nodes_.features.empty()) {
      throw UsageError("--node-column needs --features");
    }
    model_.empty() ? train(report) : apply_model(report);
  }

 private:
  void open_outputs(const Report& report) {
    if (!outputs_.wants_embeddings() && !outputs_.wants_predictions() && !outputs_.wants_model()) {
      throw UsageError("embed needs --output FILE");
    }
    outputs_.open({graph_.path, nodes_.features.path, model_, subgraphs_.file.path, init_.path},
                  checkpoints_.path, report);
  }

  void train(Report& report) {
    const Method method = methods_.method(graph_.is_folder());
    if (outputs_.wants_predictions()) {
      throw UsageError(outputs_.predictions_name() + " needs a --model that hopvec train saved");
    }
    open_outputs(report);
    const CheckpointOptions checkpoint = checkpoints_.options();
    report.begin("read");
    StartingDevice device(run_, report.job().local_rank());
    FeatureFile features(nodes_, method, checkpoint);
    LoadedData loaded = graph_.load(report, features.reader());
    subgraphs_.load(loaded);
    outputs_.check(loaded.result_names());
    InitialEmbeddings initial = InitialEmbeddings::load(init_, loaded, report);
    Context context = device.wait(report);
    report.end();

    report.begin("train");
    report_partitions(context, method, loaded.data, report);
    Trainer trainer =
        plan(context, method, loaded.data,
             {.seed = run_.seed, .checkpoint = checkpoint, .start = initial.view()}, report);
    initial = {};
    loaded.data = {.subgraphs = std::move(loaded.data.subgraphs)};
    fit(trainer, methods_.entry(), method, checkpoint, report);
    report.end();

    if (report.job().rank() > 0) return;
    report.begin("write");
    outputs_.together([&] { write(context, std::move(trainer), loaded, features, report); });
    report.end();
  }

  void write(Context& context, Trainer trainer, const LoadedData& loaded,
             const FeatureFile& features, Report& report) {
    if (outputs_.wants_model()) {
      const Model model = trainer.model();
      outputs_.write_model(model.feature_width() > 0 ? features.to_save(model, loaded)
                                                     : model.with_names({.nodes = loaded.names}));
    }
    if (!outputs_.wants_embeddings()) return;
    outputs_.write_embeddings(loaded.result_names(),
                              subgraphs_.pooled(context, TrainerAccess::finish(std::move(trainer)),
                                                loaded.data.subgraphs),
                              report);
  }

  void apply_model(Report& report) {
    methods_.refuse_settings("with --model, which is already trained");
    checkpoints_.refuse("with --model");
    if (!init_.empty()) throw UsageError("--init has no effect with --model");
    if (outputs_.wants_model()) throw UsageError("--save-model has no effect with --model");
    open_outputs(report);
    if (report.job().ranks() > 1) throw UsageError("--model runs in one process only");
    const Model stored = Model::load(model_);
    check_model(stored);
    if (!graph_.directed && stored.directed() == true) graph_.directed = true;
    report.begin("read");
    StartingDevice device(run_, report.job().local_rank());
    FeatureFile features(nodes_, stored);
    LoadedData loaded = graph_.load(report, features.reader());
    const Model model = features.to_apply(stored);
    subgraphs_.load(loaded);
    check_input(model, loaded);
    const Dataset& data = loaded.data;
    const ModelNames& names = model.names();
    const io::Names classes =
        names.classes.empty() ? io::positional_names(model.classes()) : names.classes;
    outputs_.check(loaded.result_names(), classes);
    Context context = device.wait(report);
    report.end();

    report.begin("write");
    outputs_.together([&] {
      if (outputs_.wants_embeddings()) {
        FinalTable embeddings(model.inductive() && !names.nodes.empty()
                                  ? embed_by_name(context, model, data.graph, loaded.names)
                                  : model.embed(context, data.graph, data.features));
        outputs_.write_embeddings(
            loaded.result_names(),
            subgraphs_.pooled(context, std::move(embeddings), data.subgraphs, model.readout()),
            report);
      }
      if (outputs_.wants_predictions()) {
        outputs_.write_predictions(loaded.result_names(), classes, context, model, data);
      }
    });
    report.end();
  }

  void check_input(const Model& model, LoadedData& loaded) const {
    const io::Names& trained = model.names().nodes;
    require(model.inductive() || trained.empty() || trained == loaded.names,
            "{} holds a vector for each node that it was trained on, and {} has other nodes; only "
            "sdne, dngr and the methods that read features embed new ones",
            model_, graph_.path);
    if (outputs_.wants_predictions() && model.readout() && loaded.subgraph_names.empty()) {
      throw UsageError(fmt::format("{} classifies subgraphs, so it needs --subgraphs", model_));
    }
    if (loaded.label_columns.empty() || model.feature_width() == 0) return;
    io::match_node_labels(std::get<Csr>(loaded.data.features), loaded.label_columns, model,
                          graph_.path);
  }

  void check_model(const Model& model) const {
    if (model.feature_width() > 0 && nodes_.features.empty() && !graph_.is_folder()) {
      throw UsageError(
          fmt::format("{} needs --features, of width {}", model_, model.feature_width()));
    }
    if (model.feature_width() == 0 && !nodes_.features.empty()) {
      throw UsageError(fmt::format("--features has no effect on {}, which reads none", model_));
    }
    if (model.classes() == 0 && outputs_.wants_predictions()) {
      throw UsageError(fmt::format("{} was trained without labels, so it has no {}", model_,
                                   outputs_.predictions_name()));
    }
  }

  GraphFlags graph_;
  NodeFlags nodes_;
  SubgraphFlags subgraphs_;
  MethodFlags methods_{"embed", "node2vec"};
  RunFlags run_;
  CheckpointFlags checkpoints_;
  Outputs outputs_;
  std::string model_;
  TableFile init_{"--init", "Start from these embeddings, by node name"};
};

}  // namespace

std::unique_ptr<Command> embed_command() {
  return std::make_unique<Embed>();
}

}  // namespace hopvec::cli
