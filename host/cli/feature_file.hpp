#pragma once

#include <string>

#include "hopvec/trainer.hpp"
#include "host/cli/node_flags.hpp"
#include "host/io/features.hpp"

namespace hopvec::cli {

/// What --features names, if anything, and how its columns became features.
class FeatureFile {
 public:
  /// To train with. A run that resumes a checkpoint reads the file as that run did.
  FeatureFile(const NodeFlags& flags, const Method& method,
              const CheckpointOptions& checkpoint = {});
  /// To give to `model`.
  FeatureFile(const NodeFlags& flags, const Model& model);

  /// For GraphFlags::load(). It says what was read.
  [[nodiscard]] io::RowReader reader();
  /// `labels` are of the nodes. Says which columns held them.
  void leave_out(const io::Labels& labels, Features& features);

  /// A model that was trained on `loaded`, with all it needs to read another such file or folder.
  [[nodiscard]] Model to_save(const Model& trained, const LoadedData& loaded) const;
  /// The same model, for the features as they were read.
  [[nodiscard]] Model to_apply(const Model& model) const;

 private:
  FeatureFile(const NodeFlags& flags, bool scaled);

  std::string path_;
  io::FeatureOptions options_;
  io::FeatureLayout layout_;
  bool as_plain_numbers_ = false;  ///< As the runs of version 1 checkpoints read it.
};

}  // namespace hopvec::cli
