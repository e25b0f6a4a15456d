#include <fmt/core.h>

#include "host/analysis/node_split.hpp"
#include "host/io/text.hpp"
#include "host/jobs/checkpoint_flags.hpp"
#include "host/jobs/feature_file.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/shared_input.hpp"
#include "host/jobs/training.hpp"

namespace hopvec::jobs {
namespace {

Split default_split(const io::Labels& labels, std::uint64_t seed) {
  Split split = analysis::random_split(labels.of_nodes, 0.6, 0.2, seed);
  say(fmt::format("no --split, so at random: {} train, {} val, {} test", split.train.size(),
                  split.validation.size(), split.test.size()));
  return split;
}

class Train {
 public:
  void run(const Parse& parse) {
    Report& report = parse(
        "Examples:\n"
        "  hopvec train --method gcn --input edges.csv --features x.npy --labels labels.csv \\\n"
        "    --split split.csv --model gcn.safetensors --predictions predicted.csv\n"
        "  hopvec train --method gin --input MUTAG --folds 10",
        {{"Input",
          {graph_.input_flag(), methods_.restricted(nodes_.features.flag()),
           nodes_.node_column_flag(),
           choice_flag<bool>("--task", "classification (the default), or regression of numbers",
                             nodes_.regression, {"classification", "regression"})}},
         nodes_.label_group("Input"),
         nodes_.split_group("Input"),
         {"Graphs (--input is a TUDataset folder, or --subgraphs names them)",
          {methods_.restricted(subgraphs_.file.flag()),
           methods_.restricted(subgraphs_.readout_flag()),
           methods_.restricted(
               integer_flag("--folds", "Cross-validate on N stratified folds", folds_, 3))}},
         outputs_.group("Output", "--model"),
         methods_.group(),
         run_.group(&methods_),
         checkpoints_.group(methods_),
         graph_.group(),
         layout_group({&nodes_.features, &nodes_.labels, &nodes_.split, &subgraphs_.file})});
    run_.join_job(report);
    Job& job = report.job();
    Method method = methods_.method(graph_.is_folder(), nodes_.regression);
    check_flags(method);
    outputs_.open({graph_.path, nodes_.features.path, nodes_.labels.path, nodes_.split.path,
                   subgraphs_.file.path},
                  checkpoints_.path, report);
    const CheckpointOptions checkpoint = checkpoints_.options(job);
    // A checkpoint holds the fingerprint of its labels, which settles what they meant.
    if (job.of_first(checkpoint.resume && std::filesystem::is_regular_file(checkpoint.path))) {
      nodes_.all_classes = nodes_.unlabelled.empty();
    }
    report.begin("read");
    run_.start_device(report);
    FeatureFile features(nodes_, method, job.is_keeper() ? checkpoint : CheckpointOptions());
    LoadedData loaded;
    io::Names classes;
    if (job.is_keeper()) {
      loaded = graph_.load(report, run_, features.reader(run_));
      subgraphs_.load(loaded);
      const io::Labels labels = label(loaded);
      if (loaded.subgraph_names.empty()) features.leave_out(labels, loaded.data.features);
      if (!nodes_.regression) classes = labels.classes;
      if (!nodes_.regression && labels.several_to_a_node()) method.loss = Loss::Logistic;
      outputs_.check(loaded.result_names(), classes);
    }
    method.loss = of_keeper(job, method.loss);
    classes.resize(of_keeper(job, classes.size()));  // Only the first rank shows their names.
    WarmStart none;
    const std::vector<Mapping> shared = share_input(job, loaded.data, none);
    if (subgraphs_.readout) {
      std::get<SubgraphLabelSimilarity>(method.similarity).readout = *subgraphs_.readout;
    }
    Context context = run_.wait_for_device(report);
    report.end();
    if (!nodes_.regression) report.add_detail("classes", std::ssize(classes));
    const char* metric = method.loss == Loss::Logistic ? "micro_f1" : "accuracy";
    report.add_detail("metric", std::string(nodes_.regression ? "rmse" : metric));

    if (folds_) {
      cross_validate(context, method, loaded.data, classes, *folds_, run_.seed, report);
      if (!outputs_.wants_any()) return;
    }
    Trained trained = train_method(context, methods_.entry(), method, loaded.data,
                                   {.seed = run_.seed, .checkpoint = checkpoint}, report);
    const TrainingReport& result = trained.result;
    if (!result.rare_classes.empty()) {
      say(fmt::format("leaning towards {}, such as {}; --rare-classes no does not",
                      io::counted(std::ssize(result.rare_classes), "rare class"),
                      io::shown(classes[result.rare_classes.front()])));
    }
    report.add_detail("weight_decay", result.weight_decay);
    if (!folds_) add_scores(result, classes, report);
    Trainer& trainer = trained.trainer;
    const Model model = trainer.model().with_names({.classes = classes});
    with_results_of(job, trainer, [&] {
      FinalTable vectors{HostMatrix<>()};
      if (outputs_.wants_embeddings()) {
        vectors = outputs_.finish(context, job, trainer, loaded, model.dimensions());
      }
      // The trainer ends here if it can, so that predicting has the device's memory to itself.
      if (job.ranks() == 1 || !outputs_.wants_embeddings())
        const Trainer ended = std::move(trainer);
      const auto to_save = [&] { return features.to_save(model, loaded); };
      const auto embeddings = [&] { return std::move(vectors); };
      outputs_.write(context, loaded, {to_save, embeddings, model.readout(), &model, classes},
                     report);
    });
  }

 private:
  void check_flags(const Method& method) const {
    nodes_.check();
    if (nodes_.regression) outputs_.refuse_probabilities();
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
    const std::string matrix = loaded.subgraph_names.empty() ? loaded.origin_in_doubt : "";
    const auto from_file = [&] {
      const io::NodeValues rows = nodes_.read_labels(names);
      io::check_origin(matrix, rows.file, rows.rows, &io::NodeValue::node);
      return nodes_.regression ? load_numbers(rows, names) : load_labels(rows, names);
    };
    io::Labels labels = nodes_.labels.empty() ? *loaded.graph_labels : from_file();
    const std::string& file = nodes_.labels.empty() ? graph_.path : nodes_.labels.path;
    if (nodes_.regression) {
      loaded.data.targets = targets_of(labels, names, file);
    } else {
      check_classes(labels, file);
    }
    loaded.data.labels = labels.of_nodes;
    if (folds_) return labels;
    loaded.data.split = nodes_.split.empty() ? default_split(labels, run_.seed)
                                             : nodes_.load_split(names, labels.of_nodes, matrix);
    return labels;
  }

  GraphFlags graph_;
  NodeFlags nodes_;
  SubgraphFlags subgraphs_;
  std::optional<int> folds_;
  MethodFlags methods_{"train", ""};
  RunFlags run_;
  CheckpointFlags checkpoints_;
  Outputs outputs_;
};

}  // namespace

void train_command(const Parse& parse) {
  Train().run(parse);
}

}  // namespace hopvec::jobs
