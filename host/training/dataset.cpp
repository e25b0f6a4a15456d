#include "hopvec/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

Split split_of(Context& context, Span<const std::int32_t> parts, std::int64_t nodes,
               const std::function<bool(NodeId)>& is_labelled) {
  require(parts.empty() || parts.size == nodes, "there are {} parts for {} nodes", parts.size,
          nodes);
  const std::vector<std::int32_t> given = to_host(context, parts);
  Split split;
  const std::array lists{&split.train, &split.validation, &split.test};
  for (NodeId node = 0; node < nodes; ++node) {
    if (!is_labelled(node)) continue;
    const std::int32_t part = given.empty() ? 0 : given[node];
    require(part >= 0 && part < std::ssize(lists), "node {}'s part is {}, but must be from 0 to 2",
            node, part);
    lists[part]->push_back(node);
  }
  return split;
}

}  // namespace

void set_labels(Context& context, Dataset& data, Span<const std::int32_t> classes,
                Span<const std::int32_t> parts) {
  const std::vector<std::int32_t> given = to_host(context, classes);
  Csr labels{classes.size};
  for (NodeId node = 0; node < classes.size; ++node) {
    const std::int32_t label = given[node];
    require(label >= -1, "node {} has the label {}; it must be -1 or a class", node, label);
    if (label >= 0) labels.indices.push_back(label);
    labels.cols = std::max(labels.cols, std::int64_t{label} + 1);
    labels.offsets.push_back(std::ssize(labels.indices));
  }
  data.split =
      split_of(context, parts, classes.size, [&](NodeId node) { return given[node] >= 0; });
  data.labels = std::move(labels);
}

void set_targets(Context& context, Dataset& data, Span<const double> targets,
                 Span<const std::int32_t> parts) {
  std::vector<double> given = to_host(context, targets);
  data.split =
      split_of(context, parts, targets.size, [&](NodeId node) { return !std::isnan(given[node]); });
  data.targets = std::move(given);
}

}  // namespace hopvec
