// One tile of skip-gram on one core. Its step is first measured and then taken, so that a
// deterministic round can measure many tiles from the same tables.
#pragma once

#include <cstddef>

#include "kernels/common/scratch.hpp"
#include "kernels/common/skipgram_bucket.hpp"
#include "kernels/cpu/row_share.hpp"

namespace hopvec::kernels::cpu {

/// They complete a tile's last block of targets.
inline constexpr int kSpareTargets = 3;

/// What a planned tile is measured against, and steps.
struct TileTables {
  MatrixView<float> embeddings;
  MatrixView<float> contexts;
  TileCaps caps;
  bool with_loss = false;
};

/// A tile and its work space. Arrays that have a value for each term are targets x kTilePositions.
struct alignas(64) TileWork {
  Tile tile;
  float rate = 0;
  int repeated = 0;           ///< Its first targets, which the walk's tile before it had too.
  std::int64_t searched = 0;  ///< In a bucket: no later tile has a target before this one.
  NodeId* centre_nodes = nullptr;
  NodeId* target_nodes = nullptr;
  float** target_rows = nullptr;  ///< With the spare ones.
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
  TileLayout(std::int64_t most_targets, std::int64_t columns);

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
/// The same. The tiles that one TileWork is given must come in order. One that has no target is
/// left with no position.
void plan_tile(const BucketArgs& args, const Tile& tile, TileWork& work);

/// Reads the tables, and meanwhile prefetches the rows of `next`, which is planned too.
/// `steps_next` says that this thread will also write them.
void measure_tile(const TileTables& tables, TileWork& work, const TileWork& next, bool steps_next);

/// Adds a measured tile's steps to the rows in `share`, in a fixed order.
void step_tile(const TileTables& tables, const TileWork& work, RowShare share);

}  // namespace hopvec::kernels::cpu
