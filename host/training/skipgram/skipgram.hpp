// What the two trainings of DeepWalk and node2vec share: with whole tables, and in partitions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>

#include "hopvec/method.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {

/// Over the root of the width, it bounds the first embeddings. Weak structure grows from them
/// exponentially, so word2vec's smaller start wastes much of a single epoch.
inline constexpr float kFirstScale = 0.5F;
/// Windows are symmetric, so both tables learn the same pairs, and blending them cancels noise. An
/// even blend would also cancel what tells apart the two sides of a nearly bipartite graph.
inline constexpr float kContextShare = 0.25F;

inline bool is_skipgram(const Method& method) {
  const auto* lookup = std::get_if<LookupEncoder>(&method.encoder);
  return lookup != nullptr && lookup->context_table && !lookup->halves &&
         std::holds_alternative<WalkSimilarity>(method.similarity) &&
         method.decoder == Decoder::Dot && method.loss == Loss::NegativeSampling &&
         method.optimizer.rule == UpdateRule::Sgd && method.optimizer.weight_decay == 0;
}

inline const WalkSimilarity& walks_of(const Method& method) {
  return std::get<WalkSimilarity>(method.similarity);
}

inline int dimensions_of(const Method& method) {
  return std::get<LookupEncoder>(method.encoder).dimensions;
}

inline float first_bound(const Method& method) {
  return kFirstScale / std::sqrt(static_cast<float>(dimensions_of(method)));
}

inline int window_of(const WalkSimilarity& walks) {
  return std::min(walks.window, walks.walk_length - 1);
}

/// The walks in a step on whole tables: enough to fill the device, and few enough for progress to
/// show. Each step also clears a count for every node.
/// A deterministic run resumes only with steps of the same size, so it must never change.
inline std::int64_t whole_table_batch(Device device, std::int64_t nodes,
                                      const WalkSimilarity& walks) {
  const std::int64_t tokens =
      std::max(nodes, std::int64_t{1} << (device.kind == DeviceKind::Cpu ? 19 : 24));
  return std::min(kernels::ceil_div(tokens, walks.walk_length), nodes * walks.walks_per_node);
}

}  // namespace hopvec
