#include <fmt/core.h>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"
#include "host/jobs/checkpoint_flags.hpp"
#include "host/jobs/feature_file.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/saved_model.hpp"
#include "host/jobs/shared_input.hpp"
#include "host/jobs/stored_embeddings.hpp"
#include "host/jobs/training.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::jobs {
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

class Embed {
 public:
  void run(const Parse& parse) {
    Report& report = parse(
        "Examples:\n"
        "  hopvec embed --input edges.csv --output graph.emb --p 0.5 --q 2\n"
        "  hopvec embed --method sage --input edges.csv --features x.npy --output z.npz\n"
        "  hopvec embed --method lightgcn --bipartite --input train.tsv --save-model "
        "m.safetensors\n"
        "  hopvec embed --model m.safetensors --input new.csv --features x.npy --output z.csv",
        {{"Files",
          {graph_.input_flag(), methods_.restricted(nodes_.features.flag()),
           nodes_.node_column_flag(), model_.flag("Apply this saved model; do not train"),
           methods_.restricted(init_.flag()), subgraphs_.file.flag(), subgraphs_.readout_flag()}},
         outputs_.group("Files", "--save-model"),
         methods_.group(),
         run_.group(&methods_),
         checkpoints_.group(methods_),
         graph_.group(),
         layout_group({&nodes_.features, &init_, &subgraphs_.file}),
         pecanpy_flags()});
    run_.join_job(report);
    if (!nodes_.node_column.empty() && nodes_.features.empty()) {
      throw UsageError("--node-column needs --features");
    }
    model_.path.empty() ? train(report) : apply_model(report);
  }

 private:
  void open_outputs(const Report& report) {
    if (!outputs_.wants_any()) throw UsageError("embed needs --output FILE");
    outputs_.open(
        {graph_.path, nodes_.features.path, model_.path, subgraphs_.file.path, init_.path},
        checkpoints_.path, report);
  }

  void train(Report& report) {
    const Method method = methods_.method(graph_.is_folder());
    const bool typed = graph_.options.typed = has_relations(method.decoder);
    const std::string answers = outputs_.answers_flag();
    if (!answers.empty()) throw UsageError(answers + " needs a --model that hopvec train saved");
    open_outputs(report);
    Job& job = report.job();
    const CheckpointOptions checkpoint = checkpoints_.options(job);
    report.begin("read");
    run_.start_device(report);
    FeatureFile features(nodes_, method, job.is_keeper() ? checkpoint : CheckpointOptions());
    LoadedData loaded;
    InitialEmbeddings initial;
    if (job.is_keeper()) {
      loaded = graph_.load(report, run_, features.reader(run_));
      subgraphs_.load(loaded);
      outputs_.check(loaded.result_names());
      initial = InitialEmbeddings::load(init_, loaded, report);
    }
    TrainerOptions options{.seed = run_.seed, .checkpoint = checkpoint, .start = initial.view()};
    std::vector<Mapping> shared = share_input(job, loaded.data, options.start);
    Context context = run_.wait_for_device(report);
    report.end();

    report_partitions(context, method, loaded.data, report);
    const auto free_data = [&] {
      initial = {};
      loaded.data = {.subgraphs = std::move(loaded.data.subgraphs)};
      shared.clear();
    };
    Trainer trainer =
        train_method(context, methods_.entry(), method, loaded.data, options, report, free_data)
            .trainer;
    Results results{.readout = subgraphs_.readout,
                    .model_is_table = has_table(method.encoder) && !typed};
    results.model = [&] {
      const Model trained = trainer.model();
      return trained.feature_width() > 0
                 ? features.to_save(trained, loaded)
                 : trained.with_names({.nodes = loaded.names,
                                       .relations = typed ? loaded.relation_names : io::Names()});
    };
    results.embeddings = [&] {
      return outputs_.finish(context, job, trainer, loaded, embedding_width(method.encoder));
    };
    if (results.model_is_table && job.ranks() > 1) {
      results.save_model = [&](const std::string& path) {
        TrainerAccess::save_table(trainer, results.embeddings(), {.nodes = loaded.names}, path);
      };
    }
    with_results_of(job, trainer, [&] { outputs_.write(context, loaded, results, report); });
  }

  void apply_model(Report& report) {
    methods_.refuse_settings("with --model, which is already trained");
    checkpoints_.refuse("with --model");
    if (!init_.empty()) throw UsageError("--init has no effect with --model");
    if (outputs_.wants_model()) throw UsageError("--save-model has no effect with --model");
    open_outputs(report);
    if (report.job().ranks() > 1) throw UsageError("--model runs in one process only, on one GPU");
    const Model stored = model_.load(graph_, nodes_);
    check_model(stored);
    report.begin("read");
    run_.start_device(report);
    FeatureFile features(nodes_, stored);
    LoadedData loaded = graph_.load(report, run_, features.reader(run_));
    const Model model = features.to_apply(stored);
    subgraphs_.load(loaded);
    check_input(model, loaded);
    const Dataset& data = loaded.data;
    const ModelNames& names = model.names();
    const io::Names classes =
        names.classes.empty() ? io::positional_names(model.classes()) : names.classes;
    outputs_.check(loaded.result_names(), classes);
    Context context = run_.wait_for_device(report);
    report.end();

    const auto embeddings = [&] {
      if (model.inductive() && !names.nodes.empty()) {
        return FinalTable(embed_by_name(context, model, data.graph, loaded.names));
      }
      if (!outputs_.stay_on_device())
        return FinalTable(model.embed(context, data.graph, data.features));
      Matrix<> placed(context, data.graph.nodes(), model.dimensions());
      model.embed_into(context, data.graph, data.features, placed.view());
      return FinalTable(context, std::move(placed));
    };
    const auto readout = subgraphs_.readout ? subgraphs_.readout : model.readout();
    outputs_.write(context, loaded, {{}, embeddings, readout, &model, classes}, report);
  }

  void check_input(const Model& model, LoadedData& loaded) const {
    const io::Names& trained = model.names().nodes;
    require(model.inductive() || trained.empty() || trained == loaded.names,
            "{} holds a vector for each node that it was trained on, and {} has other nodes; only "
            "sdne, dngr and the methods that read features embed new ones",
            model_.path, graph_.path);
    if (!outputs_.answers_flag().empty() && model.readout() && loaded.subgraph_names.empty()) {
      throw UsageError(
          fmt::format("{} classifies subgraphs, so it needs --subgraphs", model_.path));
    }
    if (loaded.label_columns.empty() || model.feature_width() == 0) return;
    io::match_node_labels(std::get<Csr>(loaded.data.features), loaded.label_columns, model,
                          graph_.path);
  }

  void check_model(const Model& model) const {
    if (run_.bf16 &&
        !std::holds_alternative<AggregationEncoder>(data_of(model).architecture.encoder)) {
      throw UsageError(fmt::format(
          "--precision has no effect on {}; it is for sage, gcn, gae and gin", model_.path));
    }
    if (model.regresses()) outputs_.refuse_probabilities();
    if (model.classes() == 0 && !model.regresses() && !outputs_.answers_flag().empty()) {
      throw UsageError(fmt::format("{} was trained without labels, so it has no {}", model_.path,
                                   outputs_.answers_flag()));
    }
  }

  GraphFlags graph_;
  NodeFlags nodes_;
  SubgraphFlags subgraphs_;
  MethodFlags methods_{"embed", "node2vec"};
  RunFlags run_;
  CheckpointFlags checkpoints_;
  Outputs outputs_;
  ModelFile model_;
  TableFile init_{"--init", "Start from these embeddings, by node name"};
};

}  // namespace

void embed_command(const Parse& parse) {
  Embed().run(parse);
}

}  // namespace hopvec::jobs
