// Node features from a file. In a table, a column of numbers or truth values gives one feature,
// which is NaN where it is missing, and a column of text gives one for each category.
#pragma once

#include <optional>
#include <vector>

#include "hopvec/model.hpp"
#include "host/io/labels.hpp"

namespace hopvec::io {

/// What a model needs to read another file in the same way.
struct FeatureLayout {
  std::vector<FeatureColumn> columns = {};  ///< Of a table.
  std::vector<double> shifts = {};          ///< What was taken off each feature, or empty.
};

struct FeatureOptions {
  NodeTableOptions table = {};
  /// They will be scaled, so a column may lose its offset where fp32 would round its values away.
  bool scaled = true;
  /// Of the features that a model reads, with a shift for each. They are then the ones to give.
  std::optional<FeatureLayout> trained = {};
};

/// Reads what read_rows() does. `nodes` are the graph's.
NamedRows read_features(Input& input, const Names& nodes, const FeatureOptions& options,
                        FeatureLayout& layout);

struct FeatureCells;
/// The same, of a table's cells or of an array in host memory.
NamedRows table_features(FeatureCells cells, const FeatureOptions& options, FeatureLayout& layout);
HostMatrix<> array_features(MatrixView<const double> values, const FeatureOptions& options,
                            FeatureLayout& layout);

/// Takes out each column of a table that has every labelled node's label, whatever its header and
/// whichever file the labels came from. Returns their places in the layout.
std::vector<std::size_t> leave_out_labels(Features& features, FeatureLayout& layout,
                                          const Labels& labels);

}  // namespace hopvec::io
