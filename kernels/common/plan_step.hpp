// Every step of which plans, graphs, features and answers are built. row_pieces.hpp says what a
// step is.
#pragma once

#include <cstdint>
#include <variant>

#include "kernels/common/alias_sweep.hpp"
#include "kernels/common/answer_steps.hpp"
#include "kernels/common/attention.hpp"
#include "kernels/common/cache_hints.hpp"
#include "kernels/common/communities.hpp"
#include "kernels/common/edge_values.hpp"
#include "kernels/common/feature_steps.hpp"
#include "kernels/common/gather_choice.hpp"
#include "kernels/common/graph_steps.hpp"
#include "kernels/common/link_steps.hpp"
#include "kernels/common/neighbor_hops.hpp"
#include "kernels/common/row_pieces.hpp"
#include "kernels/common/second_order_tables.hpp"
#include "kernels/common/topology.hpp"
#include "kernels/common/visits.hpp"
#include "kernels/common/walkable_rows.hpp"

namespace hopvec::kernels {

struct PlanStepArgs {
  std::variant<
      SumWeights, FoldPieces, ScanGroups, CarryIntoGroups, CopyIndices<std::int32_t, std::int32_t>,
      CopyIndices<std::int32_t, std::int64_t>, CopyIndices<std::int64_t, std::int32_t>,
      CopyIndices<std::int64_t, std::int64_t>, CheckOffsets, CheckEntries, SumContinuedRuns,
      CountRuns, WriteRuns, SumGaps, FillSlots, WeighNoise, SumWholeWeights, WriteRunningWeights,
      LinkArcs, EmptyBuckets, FillBuckets, PlanTrials, CopyRows, LayOutSlots, ListEdges, ListLoops,
      ForEachEntry<ListTransposed>, SortPairs, PlaceEntries, SurveyRows, CountChunks, WriteSegments,
      FindPositions, CheckValues, ArrangeValues, ForEachEntry<DivideByLength>, SumValues, GcnScales,
      ForEachEntry<GcnWeights>, ForEachEntry<WinnerDots>, ForEachEntry<GcnTerms>,
      ForEachEntry<ReturnToEdges>, PropagateLabels, InvertPermutation, SampleNearness,
      MeasureRankedRows, CopyRankedRows, ForEachEntry<ListRenumbered>, ListChunks, CountReads,
      ListColumns, MarkHotColumns, HashRows, ForEachEntry<NormalizeScores>,
      ForEachEntry<WeighNeighbors>, CheckSeeds, CountDraws, ChooseDraws, ForEachEntry<LookUpDraws>,
      ListMeetings, MarkFirstMeetings, NumberMeetings, FindOffsets, ListArcs, MarkNewArcs,
      WriteNewArcs, MarkColumns, CountMarks, DrawFromColumns, SurveyFeatures, WriteDenseFeatures,
      WriteSparseFeatures, ChooseClasses, WeighClasses, RestoreTargets, CountVisits, ListVisits,
      ListLinks, ComposeQueries, DecomposeGradients, AddLosses>
      step;
};

/// Each back end does it in its own way. It sorts each row by node, and keeps repeats in their
/// order.
struct SortRowsArgs {
  CutRows cut;
  std::int64_t cols = 0;
  const NodeId* nodes = nullptr;
  const float* weights = nullptr;  ///< Null if sorted_weights is.
  NodeId* sorted_nodes = nullptr;
  float* sorted_weights = nullptr;
};

}  // namespace hopvec::kernels
