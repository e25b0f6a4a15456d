#pragma once

#include <string>

#include "hopvec/trainer.hpp"
#include "host/io/features.hpp"
#include "host/jobs/node_flags.hpp"

namespace hopvec::jobs {

/// What --features names, if anything, and how its columns became features.
class FeatureFile {
 public:
  /// To train with. A run that resumes a checkpoint reads the file as that run did.
  FeatureFile(const NodeFlags& flags, const Method& method,
              const CheckpointOptions& checkpoint = {});
  /// To give to `model`.
  FeatureFile(const NodeFlags& flags, const Model& model);

  /// For GraphFlags::load(). It says what was read.
  [[nodiscard]] io::RowReader reader(const RunFlags& run);
  /// `labels` are of the nodes. Says which columns held them.
  void leave_out(const io::Labels& labels, Features& features);

  /// A model that was trained on `loaded`, with all it needs to read another such file or folder.
  [[nodiscard]] Model to_save(const Model& trained, const LoadedData& loaded) const;
  /// The same model, for the features as they were read.
  [[nodiscard]] Model to_apply(const Model& model) const;

 private:
  FeatureFile(const NodeFlags& flags, bool scaled);

  io::NamedRows read(const io::Names& nodes, const RunFlags& run);

  std::string path_;
  const Given* given_;
  io::FeatureOptions options_;
  io::FeatureLayout layout_;
  bool as_plain_numbers_ = false;  ///< As the runs of version 1 checkpoints read it.
};

}  // namespace hopvec::jobs
