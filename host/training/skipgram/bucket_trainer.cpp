#include "host/training/skipgram/bucket_trainer.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "host/runtime/copy_aside.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {
namespace {

using kernels::Visit;

/// Of a list on the host, the visits whose places are from `first` to `last`.
Span<const Visit> between(Span<const Visit> list, std::int64_t first, std::int64_t last) {
  const std::span all(list.data, list.size);
  const auto begin = std::ranges::lower_bound(all, first, {}, &Visit::place);
  const auto end = std::ranges::upper_bound(begin, all.end(), last, {}, &Visit::place);
  return list.subspan(begin - all.begin(), end - begin);
}

}  // namespace

BucketTrainer::BucketTrainer(const TrainingSetup& setup, const PartitionPlan& plan,
                             const PartitionFacts& facts)
    : context_(setup.context),
      facts_(facts),
      chunk_(plan.homes.walks_on_device ? 0 : plan.chunk),
      seed_(setup.options.seed),
      args_{.census = {.all_visits = facts.all_visits},
            .walk_length = walks_of(setup.method).walk_length,
            .window = window_of(walks_of(setup.method)),
            .negatives = setup.method.negatives},
      totals_(context_, 2) {
  zero(context_, totals_.view());
  args_.totals = totals_.data();
  backend_of(context_).scratch(static_cast<std::size_t>(work_bytes(setup, plan)));
  if (facts.noise.view().device == context_.device()) return;
  noise_.room = {context_, plan.rows};
  for (auto& side : visits_) side.room = {context_, plan.rows};
  for (auto& room : chunks_) room = {context_, 2 * chunk_};
  context_.synchronize();  // A caller's allocator may hand out memory that is still in use.
}

template <typename T>
const T* BucketTrainer::Staged<T>::row(Context& context, MatrixView<const T> all, int wanted) {
  if (room.size() == 0) return all.row(wanted);
  if (std::exchange(partition, wanted) != wanted) {
    copy(context, all.row_block(wanted, 1), as_matrix(room.view(), 1, room.size()));
  }
  return room.data();
}

void BucketTrainer::start_pool(std::int64_t number, float rate) {
  args_.rate = rate;
  pool_key_ = kernels::philox_key(seed_, kernels::Purpose::SkipGram,
                                  static_cast<std::uint32_t>(2 * number + 2));
}

void BucketTrainer::train(const BucketSide& sources, const BucketSide& targets,
                          const std::function<void(double)>& queued) {
  args_.embeddings = sources.rows;
  args_.contexts = targets.rows;
  args_.noise = {noise_.row(context_, facts_.noise.view(), targets.partition),
                 static_cast<NodeId>(facts_.noise.cols())};
  args_.noise_share = facts_.noise_shares[targets.partition];
  args_.census.embeddings = visits_[0].row(context_, facts_.visits.view(), sources.partition);
  args_.census.contexts = visits_[1].row(context_, facts_.visits.view(), targets.partition);
  args_.key = kernels::philox_key(pool_key_, kernels::Purpose::SkipGram, targets.partition);
  for (List left = sources.visits; !left.empty();) {
    take_chunk(left, targets.visits);
    backend_of(context_).skipgram_bucket(args_);
    queued(1 - static_cast<double>(left.size) / static_cast<double>(sources.visits.size));
  }
}

void BucketTrainer::take_chunk(List& sources, List targets) {
  List taken = sources;
  if (chunk_ > 0) {
    const std::int64_t window = args_.window;
    const std::int64_t first = sources.data[0].place;
    const auto near = [&] {
      return between(targets, first - window, taken.data[taken.size - 1].place + window);
    };
    taken.size = std::min(taken.size, chunk_);
    if (const List all = near(); all.size > chunk_) {
      taken = between(taken, first, all.data[chunk_].place - window - 1);
    }
    targets = near();
  }
  sources = sources.subspan(taken.size, sources.size - taken.size);
  args_.sources = taken;
  args_.targets = targets;
  if (taken.device == context_.device()) return;

  std::swap(chunks_[0], chunks_[1]);
  std::int64_t place = 0;
  for (List* list : {&args_.sources, &args_.targets}) {
    const Span<Visit> room = chunks_[0].view().subspan(std::exchange(place, chunk_), list->size);
    copy_aside(context_, as_matrix(*list, 1, room.size), as_matrix(room, 1, room.size));
    *list = room;
  }
  context_.synchronize();  // The next chunk may then take the other room.
}

}  // namespace hopvec
