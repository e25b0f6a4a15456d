// The two tasks of hopvec evaluate.
#pragma once

#include <string>

#include "host/analysis/links.hpp"
#include "host/cli/input_flags.hpp"
#include "host/cli/label_flags.hpp"
#include "host/cli/node_flags.hpp"
#include "host/cli/run_flags.hpp"

namespace hopvec::cli {

/// Each task's flags exclude the other's, and `nodes` is shared.
class ClassificationTask {
 public:
  explicit ClassificationTask(NodeFlags& nodes) : nodes_(nodes) {}

  FlagGroup group();
  FlagGroup layouts();
  /// `input` is another name for --embeddings.
  void run(const std::string& input, std::optional<int> count_from, RunFlags run,
           Report& report) const;

 private:
  [[nodiscard]] std::vector<Split> make_splits(const io::Names& names, const io::Labels& labels,
                                               std::uint64_t seed) const;

  NodeFlags& nodes_;
  UnlabelledFlags unlabelled_;
  std::string embeddings_;
  io::TextOptions layout_;
  double train_fraction_ = 0.5;
  int repeats_ = 10;
  std::string random_flag_;  ///< One that was given, of the two above.
};

class LinkTask {
 public:
  LinkTask(NodeFlags& nodes, MethodFlags& methods) : nodes_(nodes), methods_(methods) {}

  FlagGroup group();
  void run(const GraphFlags& graph, const RunFlags& run, Report& report) const;

 private:
  NodeFlags& nodes_;
  MethodFlags& methods_;
  analysis::LinkSplitOptions split_;
  std::optional<std::int64_t> k_;
  bool cosine_ = true;
  std::string split_path_;
};

}  // namespace hopvec::cli
