#include "host/training/skipgram/replicas.hpp"

#include <algorithm>

#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "kernels/common/replica_changes.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

constexpr std::int64_t kSampledRows = 1024;

AggregationPlan sample_of(Context& context, const NodeDistribution& noise) {
  Buffer<NodeId> drawn(context, kSampledRows);
  draw_nodes(context, noise, drawn.view(), {});
  const Csr row{1, noise.nodes(), {0, kSampledRows}, to_host(context, drawn.view())};
  return plan_of(context, as_given(row.view(), "the sample"), {.backward = false}, false);
}

}  // namespace

// More ranks drift further apart in a round, so they get more. A longer epoch than DeepWalk's usual
// one gets more too.
Rounds::Rounds(const TrainingSetup& setup) {
  constexpr std::int64_t kRoundsBesideRanks = 20;
  constexpr std::int64_t kUsualVisits = 800;
  constexpr std::int64_t kFewestSlices = 8;
  const WalkSimilarity& walks = walks_of(setup.method);
  const std::int64_t nodes = setup.data.graph.nodes();
  const std::int64_t ranks = setup.job.ranks();
  const std::int64_t round_walks =
      ceil_div(std::min(nodes * walks.walks_per_node, nodes * kUsualVisits / walks.walk_length + 1),
               kRoundsBesideRanks + ranks);
  const std::int64_t most = ranks * whole_table_batch(setup.context.device(), nodes, walks);
  steps = std::max(kFewestSlices, ceil_div(round_walks, most));
  step_walks = ceil_div(round_walks, steps * ranks) * ranks;
  slice_rows = ceil_div(nodes, steps);
}

double Replicas::bytes(const TrainingSetup& setup) {
  constexpr double kSampleBytes = 64 * kSampledRows;
  const double row_bytes = 4.0 * (dimensions_of(setup.method) + kernels::kChangeSquares);
  const auto slice = static_cast<double>(Rounds(setup).slice_rows);
  return (2.0 * setup.data.graph.nodes() + 4 * slice + 16) * row_bytes + kSampleBytes;
}

Replicas::Replicas(const TrainingSetup& setup, const Tables& tables, const NodeDistribution& noise)
    : context_(setup.context),
      job_(setup.job),
      rounds_(setup),
      tables_(tables),
      agreed_{Matrix<>(context_, tables[0]), Matrix<>(context_, tables[1])},
      sample_(sample_of(context_, noise)),
      directions_(context_, 2, tables[0].cols),
      own_(context_, 2 * rounds_.slice_rows, tables[0].cols + kernels::kChangeSquares),
      summed_(context_, own_.rows(), own_.cols()) {}

std::int64_t Replicas::held_bytes() const {
  return (4 * tables_[0].rows * tables_[0].cols + 2 * own_.rows() * own_.cols()) *
         std::int64_t{sizeof(float)};
}

MatrixView<float> Replicas::part_of(Matrix<>& changes, int table) const {
  return changes.view().row_block(table * slice_.count, slice_.count);
}

void Replicas::start(std::int64_t step) {
  slice_ = Share::even(tables_[0].rows, step % rounds_.steps, rounds_.steps);
  if (slice_.count == 0) return;
  for (const int table : {0, 1}) {
    aggregate(context_, sample_, agreed()[1 - table], directions_.view().row_block(table, 1));
  }
  activate(context_, {.normalize = true}, directions_.view());
  for (const int table : {0, 1}) {
    backend_of(context_).measure_changes({slice_.of(tables_[table]), slice_.of(agreed()[table]),
                                          directions_.view().row(table), part_of(own_, table)});
  }
  job_.start_sum(context_, own_.view().row_block(0, 2 * slice_.count),
                 summed_.view().row_block(0, 2 * slice_.count));
}

void Replicas::finish() {
  if (slice_.count == 0) return;
  job_.wait();
  for (const int table : {0, 1}) {
    backend_of(context_).merge_changes({part_of(own_, table), part_of(summed_, table),
                                        directions_.view().row(table), slice_.of(tables_[table]),
                                        slice_.of(agreed()[table])});
  }
}

void Replicas::combine_all() {
  for (std::int64_t step = 0; step < rounds_.steps; ++step) {
    start(step);
    finish();
  }
}

}  // namespace hopvec
