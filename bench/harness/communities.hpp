// A graph with communities and hubs, as citation and co-purchase graphs have.
#pragma once

#include "hopvec/graph.hpp"

namespace hopvec::bench {

/// A degree-corrected block model. Communities have 50 to 20,000 nodes, a fifth of the edges join
/// two of them, every node has an edge, and ids are shuffled. Degrees are spread as in an R-MAT
/// graph whose upper half takes the share `skew` of the edges. The thread count changes nothing.
EdgeList with_communities(NodeId nodes, double mean_degree, double skew);

}  // namespace hopvec::bench
