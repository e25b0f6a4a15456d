// The flags that name files with a row for each node, and the reading of those files.
#pragma once

#include <string>

#include "host/jobs/input_flags.hpp"

namespace hopvec::jobs {

struct NodeFlags {
  TableFile features{"--features", "Node features: .npy, .npz, .mtx or a table"};
  TableFile labels{"--labels", "Rows of a node and a label"};
  TableFile split{"--split", "Rows of a node and train, val or test"};
  std::string node_column;
  std::string label_column;
  std::string split_column;
  std::string unlabelled;    ///< The label that marks a node that has none.
  bool all_classes = false;  ///< Even -1.
  bool regression = false;   ///< The labels are numbers to estimate.

  Flag node_column_flag();
  /// The help joins groups that have one title.
  FlagGroup label_group(std::string title);
  FlagGroup split_group(std::string title);
  /// Throws UsageError on a flag that lacks its file, or was given with its opposite.
  void check() const;

  /// Leaves out the unlabelled rows. Throws Error if a label may be such a mark, and no flag says
  /// whether it is.
  [[nodiscard]] io::NodeValues read_labels(const io::Names& nodes) const;
  /// Says what was read. `matrix` is as for io::check_origin().
  [[nodiscard]] Split load_split(const io::Names& nodes, const Csr& labelled,
                                 const std::string& matrix = {}) const;
};

/// As io::to_labels(), and it says what was read.
io::Labels load_labels(const io::NodeValues& rows, const io::Names& nodes);

/// The same for a regression, in which each number stands as a class.
io::Labels load_numbers(const io::NodeValues& rows, const io::Names& nodes);
/// Each node's number, or NaN. Throws Error, naming `file`, on a word or a node with several.
std::vector<double> targets_of(const io::Labels& labels, const io::Names& nodes,
                               const std::string& file);

/// Throws Error, naming `file`, if the labels are all the same, or are measurements.
void check_classes(const io::Labels& labels, const std::string& file);

}  // namespace hopvec::jobs
