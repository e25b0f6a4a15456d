#include "host/training/skipgram/corpus.hpp"

#include <optional>
#include <utility>

#include "host/distributed/shared_memory.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/walk_tables.hpp"

namespace hopvec {
namespace {

constexpr double kFinalRateShare = 0.004;

struct LentPlan {
  WalkPlan::Data plan;
  std::vector<Mapping> memory;
};

}  // namespace

WalkPlan shared_walk_plan(const TrainingSetup& setup, Context& context) {
  Job& job = setup.job;
  std::optional<WalkPlan> kept;
  if (job.is_keeper() || context.device() != Device{}) {
    kept.emplace(context, setup.data.graph.outgoing(), walks_of(setup.method).bias);
  }
  if (context.device() != Device{}) return kept.value();

  const WalkPlan::Data none;
  const WalkPlan::Data& tables = kept ? data_of(*kept) : none;
  const auto lent = std::make_shared<LentPlan>();
  kernels::WalkGraph& graph = lent->plan.graph = of_keeper(job, tables.graph);
  const auto share = [&]<typename T>(const Buffer<T>& table, const T*& pointer) {
    std::span values(table.data(), table.size());
    lent->memory.push_back(share_on_machine(job, values));
    pointer = values.empty() ? nullptr : values.data();
  };
  share(tables.offsets, graph.offsets);
  share(tables.targets, graph.targets);
  share(tables.slots, graph.slots);
  share(tables.arcs, graph.arcs);
  share(tables.buckets, graph.buckets);
  share(tables.running_weights, graph.running_weights);
  return lent->memory.front() ? Access::share<WalkPlan>({lent, &lent->plan}) : kept.value();
}

Corpus::Corpus(const TrainingSetup& setup, Context context, WalkPlan plan, std::int64_t batch)
    : context_(std::move(context)),
      job_(setup.job),
      plan_(std::move(plan)),
      seed_(setup.options.seed),
      per_epoch_(std::int64_t{plan_.nodes()} * walks_of(setup.method).walks_per_node),
      batch_(batch),
      first_rate_(setup.method.optimizer.learning_rate),
      rate_drop_(first_rate_ * (1 - kFinalRateShare) / static_cast<double>(per_epoch_) /
                 setup.method.epochs),
      walks_(context_, kernels::ceil_div(batch, job_.ranks()), walks_of(setup.method).walk_length) {
}

Corpus::Batch Corpus::make(std::int64_t number) {
  const std::int64_t done_in_epoch = number % batches() * batch_;
  const Share all{number / batches() * per_epoch_ + done_in_epoch,
                  std::min(batch_, per_epoch_ - done_in_epoch)};
  const Share own = job_.share_of(all.count);
  const MatrixView<NodeId> walks = room().row_block(0, own.count);
  random_walks(context_, plan_, walks, {.seed = seed_, .first_walk = all.first + own.first});
  return {all, own, walks};
}

}  // namespace hopvec
