#include "host/cli/output_flags.hpp"

#include <fmt/core.h>

#include "host/cli/run_flags.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {

FlagGroup Outputs::group(std::string title, std::string model_flag) {
  const auto set_format = [this](const Value& value) {
    using enum io::EmbeddingFormat;
    format_ = value.one_of<io::EmbeddingFormat>({{"word2vec", Word2vec},
                                                 {"word2vec-binary", Word2vecBinary},
                                                 {"npy", Npy},
                                                 {"npz", Npz},
                                                 {"csv", Csv},
                                                 {"projector", Projector}});
  };
  return {std::move(title),
          {text_flag("--output", "FILE",
                     "Embeddings: word2vec text, .bin, .npy, .npz, .csv or .tsv", embeddings_path_),
           {"--output-format", "NAME", "word2vec, word2vec-binary, npy, npz, csv or projector",
            set_format},
           text_flag(std::move(model_flag), "FILE", "Save the model, as safetensors", model_path_),
           text_flag("--predictions", "FILE", "Each node's predicted label, as TSV or .csv",
                     predictions_path_),
           text_flag("--probabilities", "FILE", "A column for each class, as TSV or .csv",
                     probabilities_path_)}};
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
  if (report.job().rank() > 0) return;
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

void Outputs::together(const std::function<void()>& write) {
  write_outputs(paths_, write);
  for (const std::string& message : written_) say(message);
}

void Outputs::write_embeddings(const io::Names& nodes, const FinalTable& vectors, Report& report) {
  embeddings_->write(nodes, io::RowSource{vectors.rows(), vectors.cols(),
                                          [&](const auto& take) { vectors.read(take); }});
  const std::string companion = io::names_file(embeddings_path_, *format_);
  written_.push_back(fmt::format("wrote {} of {} to {}{}", io::counted(vectors.rows(), "vector"),
                                 io::counted(vectors.cols(), "dimension"), embeddings_path_,
                                 companion.empty() ? "" : ", and their names to " + companion));
  report.add_detail("dimensions", vectors.cols());
}

void Outputs::write_predictions(const io::Names& nodes, const io::Names& classes, Context& context,
                                const Model& model, const Dataset& data) {
  if (predictions_) {
    const Csr predicted = model.predict(context, data.graph, data.features, data.subgraphs);
    for (std::int64_t node = 0; node < predicted.rows; ++node) {
      if (predicted.offsets[node] == predicted.offsets[node + 1])
        predictions_->write({nodes[node], ""});
      for (std::int64_t at = predicted.offsets[node]; at < predicted.offsets[node + 1]; ++at) {
        predictions_->write({nodes[node], classes[predicted.indices[at]]});
      }
    }
    predictions_->commit();
    written_.push_back(fmt::format("wrote predictions for {} to {}",
                                   io::counted(predicted.rows, "node"), predictions_path_));
  }
  if (!probabilities_) return;
  probabilities_->write(nodes, classes,
                        model.probabilities(context, data.graph, data.features, data.subgraphs));
  probabilities_->commit();
  written_.push_back(fmt::format("wrote probabilities for {} to {}",
                                 io::counted(std::ssize(nodes), "node"), probabilities_path_));
}

void Outputs::write_model(const Model& model) {
  model.save(model_path_);
  written_.push_back("saved the model to " + model_path_);
}

}  // namespace hopvec::cli
