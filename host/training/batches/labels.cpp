#include "host/training/batches/labels.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {

void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label) {
  const char* item = of_subgraphs ? "subgraph" : "node";
  const std::int64_t count = of_subgraphs ? data.subgraphs.rows : data.graph.nodes();
  require(data.labels.cols > 0, "this method trains on labels, and none were given");
  require(data.labels.rows == count, "the labels have {} rows, but there are {} {}s",
          data.labels.rows, count, item);
  const CsrView labels = data.labels.view();
  check_csr(labels, "the labels");
  require(!data.split.train.empty(), "the split has no training {}s", item);
  std::vector<bool> seen(count);
  for (const auto* part : {&data.split.train, &data.split.validation, &data.split.test}) {
    for (const NodeId row : *part) {
      require(row >= 0 && row < count, "the split has {} {}, but there are {}", item, row, count);
      require(!seen[row], "{} {} is in the split twice", item, row);
      seen[row] = true;
      require(multi_label || row_length(labels, row) == 1,
              "{} {} has {} labels; Loss::Softmax needs one, and Loss::Logistic takes any number",
              item, row, row_length(labels, row));
    }
  }
  std::vector<bool> used(labels.cols);
  for (const NodeId label : data.labels.indices) used[label] = true;
  check_labels_repeat("the labels", labels.entries, std::count(used.begin(), used.end(), true));
}

void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest) {
  constexpr std::int64_t kFewClasses = 12;
  require(classes <= kFewClasses || labels >= fewest * classes,
          "{} take {} different values in {} rows, so they are no classes; hopvec does not predict "
          "numbers, so group them into a few ranges",
          what, classes, labels);
}

PlacedLabels::PlacedLabels(Context& context, const Dataset& data, bool multi_label) {
  const Csr& labels = data.labels;
  // A row outside the split is never read, so it may have any number of classes.
  auto all = HostMatrix<>::zeros(labels.rows, multi_label ? labels.cols : 1);
  for (std::int64_t row = 0; row < labels.rows; ++row) {
    for (const NodeId label : row_of(labels, row)) {
      all(row, multi_label ? label : 0) = multi_label ? 1 : std::bit_cast<float>(label);
    }
  }
  words = Matrix<>(context, all.view());
  rows = {Buffer<NodeId>(context, data.split.train), Buffer<NodeId>(context, data.split.validation),
          Buffer<NodeId>(context, data.split.test)};
}

}  // namespace hopvec
