#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/model.hpp"
#include "host/cli/command.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/graph.hpp"
#include "host/io/name_table.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::cli {

/// Throws UsageError if two of the paths would get in each other's way. Empty ones are ignored.
void check_paths(const std::vector<std::string>& inputs, std::vector<std::string> outputs,
                 const Report& report);

/// Runs `write`, so that all of the `outputs` are replaced or none is. Beside a pipe each is
/// replaced on its own, since a reader that leaves early, as head(1) does, ends the process.
void write_outputs(const std::vector<std::string>& outputs, const std::function<void()>& write);

/// What embed and train have to write. The functions are called in order, if their file is wanted.
struct Results {
  std::function<Model()> model = {};
  std::function<FinalTable()> embeddings = {};  ///< Of the nodes.
  std::optional<Reduce> readout = {};           ///< For subgraphs; the mean if it is unset.
  const Model* classifier = nullptr;
  io::Names classes = {};
};

/// The files that embed and train write. Each is optional.
class Outputs {
 public:
  FlagGroup group(std::string title, std::string model_flag);

  [[nodiscard]] bool wants_embeddings() const { return !embeddings_path_.empty(); }
  [[nodiscard]] bool wants_model() const { return !model_path_.empty(); }
  /// A flag that asked for a classifier's answers, or nothing.
  [[nodiscard]] std::string answers_flag() const;
  [[nodiscard]] bool wants_any() const {
    return wants_embeddings() || wants_model() || !answers_flag().empty();
  }

  /// Fails now on a path that cannot be written, or that is one of `inputs` or the checkpoint.
  void open(const std::vector<std::string>& inputs, const std::string& checkpoint,
            const Report& report);
  /// Fails now on a name that a file cannot hold.
  void check(const io::Names& nodes, const io::Names& classes = {}) const;
  /// The phase "write", in the first process. The files are all replaced, or none is.
  void write(Context& context, const io::NamedGraph& loaded, const Results& results,
             Report& report);

 private:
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

}  // namespace hopvec::cli
