#include "host/jobs/output_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "host/io/text.hpp"
#include "host/io/tu_folder.hpp"

namespace hopvec::jobs {
namespace {

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (a.empty() || b.empty() || a == "-" || b == "-" || fs::is_other(a, ignored)) return false;
  const fs::path first = fs::weakly_canonical(fs::absolute(a), ignored);
  return !first.empty() && first == fs::weakly_canonical(fs::absolute(b), ignored);
}

/// An input, and all that may be read with it.
std::vector<std::filesystem::path> files_of(const std::string& input) {
  std::error_code ignored;
  if (input.empty() || input == "-") return {};
  if (std::filesystem::is_directory(input, ignored)) return io::tu_files(input);
  return {input, io::names_file(input, io::EmbeddingFormat::Npy),
          io::names_file(input, io::EmbeddingFormat::Projector)};
}

/// A row for each predicted label, and one with an empty label for a node that has none.
void write_predictions(const Csr& predicted, const io::Names& nodes, const io::Names& classes,
                       io::NameTable& file) {
  for (std::int64_t node = 0; node < predicted.rows; ++node) {
    if (predicted.offsets[node] == predicted.offsets[node + 1]) file.write({nodes[node], ""});
    for (std::int64_t at = predicted.offsets[node]; at < predicted.offsets[node + 1]; ++at) {
      file.write({nodes[node], classes[predicted.indices[at]]});
    }
  }
  file.commit();
}

void write_estimates(const std::vector<double>& estimates, const io::Names& nodes,
                     io::NameTable& file) {
  for (std::size_t node = 0; node < nodes.size(); ++node) file.write(nodes[node], estimates[node]);
  file.commit();
}

/// Of the subgraphs, if there are any.
FinalTable result_vectors(Context& context, const Dataset& data, const Results& results) {
  FinalTable vectors = results.embeddings();
  if (data.subgraphs.rows == 0) return vectors;
  return FinalTable(pool(context, std::move(vectors).whole(), data.subgraphs,
                         results.readout.value_or(Reduce::Mean)));
}

}  // namespace

void check_paths(const std::vector<std::string>& inputs, std::vector<std::string> outputs,
                 const Report& report) {
  if (std::ranges::count(inputs, "-") > 1) throw UsageError("only one file can be standard input");
  if (report.job().ranks() > 1 && std::ranges::count(inputs, "-") > 0) {
    throw UsageError("only one of several processes gets standard input; give a file");
  }
  if (report.json()) outputs.emplace_back("-");
  if (std::ranges::count(outputs, "-") + std::ranges::count(outputs, "/dev/stdout") > 1) {
    throw UsageError("standard output can take only one thing: one file, or the result of --json");
  }
  std::vector<std::filesystem::path> taken;
  for (const std::string& input : inputs)
    std::ranges::copy(files_of(input), std::back_inserter(taken));
  for (const std::string& output : outputs) {
    for (const std::filesystem::path& other : taken) {
      if (!is_same_file(output, other)) continue;
      throw UsageError(
          fmt::format("writing {} would overwrite another of this command's files", output));
    }
    taken.emplace_back(output);
  }
}

void write_outputs(const std::vector<std::string>& outputs, const std::function<void()>& write) {
  const bool piped = std::ranges::any_of(outputs, [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_fifo(path == "-" ? "/dev/stdout" : path, ignored);
  });
  piped ? write() : write_together(write);
}

void with_results_of(Job& job, Trainer& trainer, const std::function<void()>& write) {
  job.follow_first(write, [&](int /*request*/) { trainer.read_embeddings({}); });
}

FlagGroup Outputs::group(std::string title, std::string model_flag) {
  return {std::move(title),
          {text_flag("--output", "FILE",
                     "Embeddings: word2vec text, .bin, .npy, .npz, .csv or .tsv", embeddings_path_),
           choice_flag<io::EmbeddingFormat>("--output-format",
                                            "word2vec, word2vec-binary, npy, npz, csv or projector",
                                            format_, embedding_formats()),
           text_flag(std::move(model_flag), "FILE", "Save the model, as safetensors", model_path_),
           text_flag("--predictions", "FILE",
                     "Each node's predicted label or number, as TSV or .csv", predictions_path_),
           text_flag("--probabilities", "FILE", "A column for each class, as TSV or .csv",
                     probabilities_path_)}};
}

std::string Outputs::answers_flag() const {
  if (!predictions_path_.empty() || (kept_ != nullptr && kept_->wanted.predictions))
    return "--predictions";
  return wants_probabilities() ? "--probabilities" : "";
}

void Outputs::refuse_probabilities() const {
  if (wants_probabilities())
    throw UsageError("a regression predicts numbers, so it has no --probabilities");
}

FinalTable Outputs::finish(Context& context, Job& job, Trainer& trainer,
                           const io::NamedGraph& loaded, std::int64_t width) const {
  if (job.ranks() > 1) {
    return {std::ssize(loaded.names), width, [&job, &trainer](const TakeBlock& take) {
              job.ask(0);
              trainer.read_embeddings(take);
            }};
  }
  if (!stay_on_device()) return TrainerAccess::finish(std::move(trainer));
  Matrix<> placed(context, std::ssize(loaded.names), width);
  std::move(trainer).finish_into(placed.view());
  return {context, std::move(placed)};
}

void Outputs::open(const std::vector<std::string>& inputs, const std::string& checkpoint,
                   const Report& report) {
  if (format_ && !wants_embeddings()) throw UsageError("--output-format needs --output");
  if (model_path_ == "-") throw UsageError("a model cannot go to standard output");
  if (const std::string extension = io::extension_of(probabilities_path_);
      extension == ".npy" || extension == ".npz") {
    throw UsageError("--probabilities writes TSV or CSV, so it cannot end in " + extension);
  }
  if (!format_) format_ = io::embedding_format_of(embeddings_path_);
  paths_ = {embeddings_path_,  io::names_file(embeddings_path_, *format_),
            predictions_path_, probabilities_path_,
            model_path_,       checkpoint};
  check_paths(inputs, paths_, report);
  if (report.job().rank() > 0 || kept_ != nullptr) return;
  if (wants_embeddings()) embeddings_.emplace(embeddings_path_, *format_);
  if (!predictions_path_.empty()) predictions_.emplace(predictions_path_, "node,label");
  if (!probabilities_path_.empty()) probabilities_.emplace(probabilities_path_);
  if (wants_model() && !std::filesystem::is_fifo(model_path_)) const OutputFile trial(model_path_);
}

void Outputs::check(const io::Names& nodes, const io::Names& classes) const {
  if (embeddings_) embeddings_->check(nodes);
  for (const auto* table : {&predictions_, &probabilities_}) {
    if (!*table) continue;
    (*table)->check(nodes);
    (*table)->check(classes);
  }
}

void Outputs::keep(Context& context, const io::NamedGraph& loaded, const Results& results) const {
  const auto& [graph, features, labels, split, subgraphs, targets, left_nodes, triples] =
      loaded.data;
  Kept& kept = *kept_;
  Context home = stay_on_device() ? context : Context();
  kept.names = loaded.result_names();
  const std::int64_t rows = std::ssize(kept.names);
  if (results.model && !results.model_is_table) kept.model = results.model();
  if (kept.wanted.embeddings)
    kept.embeddings = result_vectors(context, loaded.data, results).placed(home);
  const Model* model = results.classifier;
  if (kept.wanted.predictions && model->regresses()) {
    kept.estimates = {home, rows, 1};
    model->estimates_into(context, graph, features,
                          {kept.estimates.view().data, rows, home.device()}, subgraphs);
  } else if (kept.wanted.predictions) {
    kept.predictions = {home, rows, model->multi_label() ? model->classes() : 1};
    model->predict_into(context, graph, features, kept.predictions.view(), subgraphs);
  }
  if (kept.wanted.probabilities) {
    kept.probabilities = {home, rows, model->classes()};
    model->probabilities_into(context, graph, features, kept.probabilities.view(), subgraphs);
  }
  context.synchronize();
}

void Outputs::write(Context& context, const io::NamedGraph& loaded, const Results& results,
                    Report& report) {
  if (kept_ != nullptr) return keep(context, loaded, results);
  const Dataset& data = loaded.data;
  const io::Names& names = loaded.result_names();
  const std::string nodes = io::counted(std::ssize(names), "node");
  std::vector<std::string> written;  // To be said once it is true.
  report.begin("write");
  write_outputs(paths_, [&] {
    if (wants_model()) {
      results.save_model ? results.save_model(model_path_) : results.model().save(model_path_);
      written.push_back("saved the model to " + model_path_);
    }
    if (embeddings_) {
      const FinalTable vectors = result_vectors(context, data, results);
      embeddings_->write(names, io::RowSource{vectors.rows(), vectors.cols(),
                                              [&](const auto& take) { vectors.read(take); }});
      const std::string companion = io::names_file(embeddings_path_, *format_);
      written.push_back(fmt::format("wrote {} of {} to {}{}", io::counted(vectors.rows(), "vector"),
                                    io::counted(vectors.cols(), "dimension"), embeddings_path_,
                                    companion.empty() ? "" : ", and their names to " + companion));
      report.add_detail("dimensions", vectors.cols());
    }
    if (predictions_) {
      const Model& model = *results.classifier;
      model.regresses()
          ? write_estimates(model.estimates(context, data.graph, data.features, data.subgraphs),
                            names, *predictions_)
          : write_predictions(model.predict(context, data.graph, data.features, data.subgraphs),
                              names, results.classes, *predictions_);
      written.push_back(fmt::format("wrote predictions for {} to {}", nodes, predictions_path_));
    }
    if (probabilities_) {
      probabilities_->write(
          names, results.classes,
          results.classifier->probabilities(context, data.graph, data.features, data.subgraphs));
      probabilities_->commit();
      written.push_back(
          fmt::format("wrote probabilities for {} to {}", nodes, probabilities_path_));
    }
  });
  for (const std::string& message : written) say(message);
  report.end();
}

}  // namespace hopvec::jobs
