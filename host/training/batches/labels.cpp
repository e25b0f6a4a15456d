#include "host/training/batches/labels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/runtime/require.hpp"
#include "host/training/moments.hpp"

namespace hopvec {
namespace {

struct Items {
  Items(const Dataset& data, bool of_subgraphs)
      : name(of_subgraphs ? "subgraph" : "node"),
        count(of_subgraphs ? data.subgraphs.rows : data.graph.nodes()) {}

  void check_split(const Split& split, const auto& check_row) const {
    require(!split.train.empty(), "the split has no training {}s", name);
    std::vector<bool> seen(count);
    for (const auto* part : {&split.train, &split.validation, &split.test}) {
      for (const NodeId row : *part) {
        require(row >= 0 && row < count, "the split has {} {}, but there are {}", name, row, count);
        require(!seen[row], "{} {} is in the split twice", name, row);
        seen[row] = true;
        check_row(row);
      }
    }
  }

  const char* name;
  std::int64_t count;
};

HostMatrix<> words_of(const Dataset& data, Loss loss, const TargetScale& scale) {
  if (loss == Loss::Squared) {
    auto all = HostMatrix<>::zeros(std::ssize(data.targets), 1);
    std::ranges::transform(data.targets, all.values.begin(), [&](double target) {
      return std::isfinite(target) ? static_cast<float>((target - scale.mean) / scale.spread) : 0;
    });
    return all;
  }
  const Csr& labels = data.labels;
  const bool multi_label = loss == Loss::Logistic;
  // A row outside the split is never read, so it may have any number of classes.
  auto all = HostMatrix<>::zeros(labels.rows, multi_label ? labels.cols : 1);
  for (std::int64_t row = 0; row < labels.rows; ++row) {
    for (const NodeId label : row_of(labels, row)) {
      all(row, multi_label ? label : 0) = multi_label ? 1 : std::bit_cast<float>(label);
    }
  }
  return all;
}

}  // namespace

TargetScale checked_target_scale(const Dataset& data, bool of_subgraphs) {
  const Items items(data, of_subgraphs);
  const std::vector<double>& targets = data.targets;
  require(std::ssize(targets) == items.count, "a regression has {} targets for {} {}s",
          targets.size(), items.count, items.name);
  items.check_split(data.split, [&](NodeId row) {
    require(std::isfinite(targets[row]), "the target of {} {} is {}", items.name, row,
            targets[row]);
  });
  const Moments moments = moments_of(targets, data.split.train);
  require(moments.variance > 0, "every training target is {}, so there is nothing to learn",
          moments.mean);
  require(std::isfinite(moments.variance), "the targets are too large to be squared");
  return {moments.mean, std::sqrt(moments.variance)};
}

void check_labels(const Dataset& data, bool of_subgraphs, bool multi_label) {
  const Items items(data, of_subgraphs);
  require(data.labels.cols > 0, "this method trains on labels, and none were given");
  require(data.labels.rows == items.count, "the labels have {} rows, but there are {} {}s",
          data.labels.rows, items.count, items.name);
  const CsrView labels = data.labels.view();
  check_csr(labels, "the labels");
  items.check_split(data.split, [&](NodeId row) {
    require(multi_label || row_length(labels, row) == 1,
            "{} {} has {} labels; Loss::Softmax needs one, and Loss::Logistic takes any number",
            items.name, row, row_length(labels, row));
  });
  std::vector<bool> used(labels.cols);
  for (const NodeId label : data.labels.indices) used[label] = true;
  check_labels_repeat("the labels", labels.entries, std::count(used.begin(), used.end(), true));
}

void check_labels_repeat(std::string_view what, std::int64_t labels, std::int64_t classes,
                         std::int64_t fewest) {
  constexpr std::int64_t kFewClasses = 12;
  require(classes <= kFewClasses || labels >= fewest * classes,
          "{} take {} different values in {} rows, so they are no classes; to predict "
          "numbers, use --task regression",
          what, classes, labels);
}

PlacedLabels::PlacedLabels(Context& context, const Dataset& data, Loss loss,
                           const TargetScale& scale)
    : words(context, words_of(data, loss, scale).view()) {
  rows = {Buffer<NodeId>(context, data.split.train), Buffer<NodeId>(context, data.split.validation),
          Buffer<NodeId>(context, data.split.test)};
}

}  // namespace hopvec
