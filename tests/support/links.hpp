// Small problems for the methods that rank links.
#pragma once

#include <vector>

#include "hopvec/dataset.hpp"
#include "hopvec/method.hpp"
#include "tests/support/datasets.hpp"

namespace hopvec::test {

/// Relation 0 leads to the next node of a ring, and relation 1 to the one after that.
inline Dataset ring_of_triples(NodeId nodes) {
  Dataset data{Graph(EdgeList{nodes})};
  for (NodeId node = 0; node < 2 * nodes; ++node) {
    data.triples.heads.push_back(node / 2);
    data.triples.relations.push_back(node % 2);
    data.triples.tails.push_back((node / 2 + 1 + node % 2) % nodes);
  }
  return data;
}

struct LinkProblem {
  Method method;
  Dataset data;
};

/// Each encoder, decoder and way to batch, for two epochs.
inline std::vector<LinkProblem> link_problems() {
  const Dataset plain = communities({12});
  Dataset sides{Graph({6, {0, 0, 1, 1, 2, 2}, {3, 4, 4, 5, 5, 3}, {1, 2, 3, 1, 2, 1}})};
  sides.left_nodes = 3;
  const auto small = [](Method method, const Encoder& encoder, int negatives,
                        const std::vector<int>& fanout = {}) {
    method.encoder = encoder;
    method.negatives = negatives;
    method.sampling.fanout = fanout;
    method.epochs = 2;
    method.optimizer.epsilon = 0.01F;  // Or a gradient that is nearly 0 takes a whole step.
    return method;
  };
  const LookupEncoder table{.dimensions = 4, .context_table = false};
  return {
      {small(complex(), table, 3), ring_of_triples(9)},
      {small(distmult(), table, 20), ring_of_triples(9)},
      {small(transe(), table, 3), ring_of_triples(9)},
      {small(lightgcn(), LookupEncoder{.dimensions = 4, .context_table = false, .rounds = 2}, 2),
       sides},
      {small(link_predictor(), AggregationEncoder{{3}}, 4), plain},
      {small(link_predictor(), AggregationEncoder{{3}}, 4, {2}), plain},
      {small(link_predictor(), AggregationEncoder{.widths = {3}, .learnt_inputs = 2}, 4), plain},
      {small(link_predictor(), AggregationEncoder{.widths = {3}, .learnt_inputs = 2}, 4, {2}),
       plain}};
}

}  // namespace hopvec::test
