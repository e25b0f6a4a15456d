// A job whose batches fit a quarter of its features.
#pragma once

#include <cstddef>
#include <vector>

#include "hopvec/method.hpp"
#include "host/graph/generate.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {

inline Dataset wide_communities() {
  Dataset data = communities({.nodes = 1501});
  data.features = community_features(data.labels.indices, 24, 1, 0);
  // A few of each community.
  std::erase_if(data.split.train, [](NodeId node) { return node % 16 != 0; });
  return data;
}

inline std::size_t quarter_of_features(const Dataset& data) {
  return std::get<HostMatrix<>>(data.features).values.size() * sizeof(float) / 4;
}

inline Method streamable(Method method) {
  auto& widths = std::get<AggregationEncoder>(method.encoder).widths;
  widths.assign(widths.size(), 4);
  method.sampling = {{2, 3}, 8};
  method.epochs = 2;
  return method;
}

inline TrainingSetup streamed_setup(Context& context, const Method& method, const Dataset& data) {
  TrainingSetup setup = lone_setup(context, method, data);
  setup.streamed = true;
  return setup;
}

}  // namespace hopvec::test
