#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/model.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/graph.hpp"
#include "host/io/name_table.hpp"
#include "host/jobs/command.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::jobs {

/// In the order of io::EmbeddingFormat.
inline std::vector<std::string> embedding_formats() {
  return {"word2vec", "word2vec-binary", "npy", "npz", "csv", "projector"};
}

/// Throws UsageError if two of the paths would get in each other's way. Empty ones are ignored.
void check_paths(const std::vector<std::string>& inputs, std::vector<std::string> outputs,
                 const Report& report);

/// Runs `write`, so that all of the `outputs` are replaced or none is. Beside a pipe each is
/// replaced on its own, since a reader that leaves early, as head(1) does, ends the process.
void write_outputs(const std::vector<std::string>& outputs, const std::function<void()>& write);

/// The first rank runs `write`, while the others give it what Outputs::finish() reads.
void with_results_of(Job& job, Trainer& trainer, const std::function<void()>& write);

/// What embed and train have to write. The functions are called in order, if their file is wanted.
struct Results {
  std::function<Model()> model = {};
  std::function<FinalTable()> embeddings = {};  ///< Of the nodes.
  std::optional<Reduce> readout = {};           ///< For subgraphs; the mean if it is unset.
  const Model* classifier = nullptr;
  io::Names classes = {};
  bool model_is_table = false;
  /// In place of `model`, for one that no process holds.
  std::function<void(const std::string& path)> save_model = {};
};

/// The files that embed and train write, each of which is optional, or what a program keeps
/// instead.
class Outputs {
 public:
  FlagGroup group(std::string title, std::string model_flag);

  [[nodiscard]] bool wants_embeddings() const {
    return !embeddings_path_.empty() || (kept_ != nullptr && kept_->wanted.embeddings);
  }
  [[nodiscard]] bool wants_model() const { return !model_path_.empty(); }
  /// A flag that asked for a classifier's answers, or nothing.
  [[nodiscard]] std::string answers_flag() const;
  [[nodiscard]] bool wants_any() const {
    return wants_embeddings() || wants_model() || !answers_flag().empty();
  }

  [[nodiscard]] bool stay_on_device() const { return kept_ != nullptr && kept_->wanted.on_device; }
  /// For a regression. Throws UsageError if they were asked for.
  void refuse_probabilities() const;

  /// The trainer's embeddings, where write() will want them. That ends the trainer of a lone
  /// process. The first of several reads from it, and from the others in with_results_of().
  [[nodiscard]] FinalTable finish(Context& context, Job& job, Trainer& trainer,
                                  const io::NamedGraph& loaded, std::int64_t width) const;
  /// Fails now on a path that cannot be written, or that is one of `inputs` or the checkpoint.
  void open(const std::vector<std::string>& inputs, const std::string& checkpoint,
            const Report& report);
  /// Fails now on a name that a file cannot hold.
  void check(const io::Names& nodes, const io::Names& classes = {}) const;
  /// The phase "write". The files are all replaced, or none is.
  void write(Context& context, const io::NamedGraph& loaded, const Results& results,
             Report& report);

 private:
  [[nodiscard]] bool wants_probabilities() const {
    return !probabilities_path_.empty() || (kept_ != nullptr && kept_->wanted.probabilities);
  }
  void keep(Context& context, const io::NamedGraph& loaded, const Results& results) const;

  Kept* kept_ = frontend().kept();
  std::string embeddings_path_;
  std::optional<io::EmbeddingFormat> format_;
  std::string predictions_path_;
  std::string probabilities_path_;
  std::string model_path_;
  std::optional<io::EmbeddingFile> embeddings_;
  std::optional<io::NameTable> predictions_;
  std::optional<io::NameTable> probabilities_;
  std::vector<std::string> paths_;
};

}  // namespace hopvec::jobs
