// Places each embedded node in the plane.
#pragma once

#include <cstdint>
#include <vector>

#include "hopvec/buffer.hpp"

namespace hopvec::analysis {

struct Point {
  float x = 0;
  float y = 0;
};

/// The rows' first two principal components.
std::vector<Point> principal_components(Context& context, HostMatrix<> vectors);

struct LayoutOptions {
  std::uint64_t seed = 0;
  /// At most this many nodes are laid out, and the rest go beside their nearest among them. It
  /// keeps the cost linear in the nodes.
  std::int64_t landmarks = 20000;
};

/// Keeps each node close to its nearest neighbours by cosine, in the manner of LargeVis (Tang et
/// al., 2016) and UMAP: neighbours attract and random pairs repel, under the kernel 1 / (1 + d^2).
/// Distances between clusters mean little.
std::vector<Point> neighbor_layout(Context& context, const HostMatrix<>& vectors,
                                   const LayoutOptions& options = {});

}  // namespace hopvec::analysis
