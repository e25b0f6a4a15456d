// One tile of skip-gram on one core. Its step is first measured and then taken, so that a
// deterministic round can measure many tiles from the same tables.
#pragma once

#include <cstddef>

#include "kernels/common/scratch.hpp"
#include "kernels/common/skipgram.hpp"
#include "kernels/cpu/row_share.hpp"

namespace hopvec::kernels::cpu {

/// For the targets of any tile, and for the spare ones that complete its last block.
inline int target_room(const SkipGramArgs& args) {
  return most_tile_targets(args) + 3;
}

/// A tile and its work space. Arrays that have a value for each term are targets x kTilePositions.
struct alignas(64) TileWork {
  Tile tile;
  float rate = 0;
  NodeId* centre_nodes = nullptr;
  NodeId* target_nodes = nullptr;
  float** target_rows = nullptr;  ///< All target_room() of them are valid.
  float* weights = nullptr;       ///< For each term; negated for a negative.
  float* pulls = nullptr;         ///< For each term: minus the loss's derivative by its score.
  float* centres = nullptr;       ///< The positions' embeddings as they were measured.
  float* steps = nullptr;         ///< Minus the loss's gradient by those.
  double loss = 0;                ///< Of every tile that was measured here.
  double pairs = 0;
};

/// Lays out the arrays of one TileWork.
class TileLayout {
 public:
  explicit TileLayout(const SkipGramArgs& args);

  [[nodiscard]] std::size_t bytes() const { return layout_.bytes(); }
  [[nodiscard]] TileWork in(std::byte* memory) const;

 private:
  ScratchLayout layout_;
  ScratchLayout::Array<NodeId> centre_nodes_, target_nodes_;
  ScratchLayout::Array<float*> target_rows_;
  ScratchLayout::Array<float> weights_, pulls_, centres_, steps_;
};

/// Lists the nodes and weights of `tile`, which has positions. It does not read the tables.
void plan_tile(const SkipGramArgs& args, const Tile& tile, TileWork& work);

/// Reads the tables, and meanwhile prefetches the rows of `next`, which is planned too.
/// `steps_next` says that this thread will also write them.
void measure_tile(const SkipGramArgs& args, const RateCap& cap, TileWork& work,
                  const TileWork& next, bool steps_next);

/// Adds a measured tile's steps to the rows in `share`, in a fixed order.
void step_tile(const SkipGramArgs& args, const TileWork& work, RowShare share);

}  // namespace hopvec::kernels::cpu
