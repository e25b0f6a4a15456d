// Which of a table's labels are classes.
#pragma once

#include <string>

#include "host/cli/flags.hpp"
#include "host/io/labels.hpp"

namespace hopvec::cli {

struct UnlabelledFlags {
  std::string label;         ///< It marks a node that has none.
  bool all_classes = false;  ///< Even -1.

  Flag label_flag();
  Flag all_classes_flag();

  /// Throws UsageError if both were given, or one without a file of labels.
  void check(const std::string& labels_path) const;
  /// Leaves out the rows with `label`. Throws Error if a label may be such a mark and neither flag
  /// says whether it is.
  [[nodiscard]] io::NodeValues labelled(io::NodeValues rows) const;
};

/// Throws Error, naming `file`, if the labels are all the same, or are measurements.
void check_classes(const io::Labels& labels, const std::string& file);

}  // namespace hopvec::cli
