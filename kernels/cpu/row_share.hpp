#pragma once

#include <cstdint>

#include "kernels/common/random.hpp"

namespace hopvec::kernels::cpu {

/// The rows that one of several threads may write. They are hashed, so that hubs spread evenly
/// however the nodes are numbered.
struct RowShare {
  int thread = 0;
  int threads = 1;

  [[nodiscard]] bool holds(NodeId node) const {
    constexpr std::uint32_t kGoldenRatio = 0x9E3779B9U;
    const std::uint32_t hash = static_cast<std::uint32_t>(node) * kGoldenRatio;
    return static_cast<int>(below(threads, hash, 0)) == thread;
  }

  /// Lists each i in [first, last) whose nodes[i] it holds, and returns how many there are.
  int list(const NodeId* nodes, int first, int last, int* listed) const {
    int count = 0;
    for (int i = first; i < last; ++i) {
      listed[count] = i;
      count += holds(nodes[i]) ? 1 : 0;
    }
    return count;
  }
};

}  // namespace hopvec::kernels::cpu
