#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/model.hpp"
#include "host/cli/command.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/name_table.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::cli {

/// The files that embed and train write. Each is optional.
class Outputs {
 public:
  FlagGroup group(std::string title, std::string model_flag);

  [[nodiscard]] bool wants_embeddings() const { return !embeddings_path_.empty(); }
  /// Whether it wants either kind of a classifier's answers.
  [[nodiscard]] bool wants_predictions() const {
    return !predictions_path_.empty() || !probabilities_path_.empty();
  }
  /// The flag that asked for them.
  [[nodiscard]] std::string predictions_name() const {
    return predictions_path_.empty() ? "--probabilities" : "--predictions";
  }
  [[nodiscard]] bool wants_model() const { return !model_path_.empty(); }

  /// Fails now on a path that cannot be written, or that is one of `inputs` or the checkpoint.
  void open(const std::vector<std::string>& inputs, const std::string& checkpoint,
            const Report& report);
  /// Fails now on a name that a file cannot hold.
  void check(const io::Names& nodes, const io::Names& classes = {}) const;

  /// Runs `write`, which makes the calls below. Their files are all replaced, or none is.
  void together(const std::function<void()>& write);
  void write_embeddings(const io::Names& nodes, const FinalTable& vectors, Report& report);
  void write_predictions(const io::Names& nodes, const io::Names& classes, Context& context,
                         const Model& model, const Dataset& data);
  void write_model(const Model& model);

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
  std::vector<std::string> written_;  ///< To be said once it is true.
};

}  // namespace hopvec::cli
