#include "host/training/skipgram/pool.hpp"

#include <algorithm>
#include <utility>

#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using kernels::ceil_div;

/// A device has room for lists of about even lengths, so uneven ones make for a smaller pool.
std::int64_t pool_walks(const PartitionPlan& plan, double heaviest) {
  constexpr double kSafeRoom = 1.1;
  if (plan.ranks == 1 || !plan.homes.walks_on_device || heaviest <= kSafeRoom) return plan.pool;
  return 1 + static_cast<std::int64_t>(static_cast<double>(plan.pool - 1) * kSafeRoom / heaviest);
}

/// Enough that their counts take under a byte for each visit.
std::int64_t walks_in_group(const PartitionPlan& plan, int walk_length) {
  return ceil_div(std::max(256, 8 * plan.count()), walk_length);
}

}  // namespace

Pool::Pool(const TrainingSetup& setup, const PartitionPlan& plan, Context home,
           const WalkPlan& graph, double heaviest)
    : home_(std::move(home)),
      job_(setup.job),
      plan_(plan),
      window_(window_of(walks_of(setup.method))),
      seed_(setup.options.seed),
      corpus_(setup, home_, graph, pool_walks(plan, heaviest)),
      group_walks_(walks_in_group(plan, walks_of(setup.method).walk_length)),
      groups_(ceil_div(corpus_.room().rows, group_walks_)),
      counts_(home_, 1 + plan.count() * groups_),
      sorted_(home_, corpus_.room().rows * corpus_.room().cols),
      own_(plan.parts) {
  const auto mean = static_cast<double>(plan.pool * corpus_.room().cols) / plan.count();
  for (int room = 0; plan.ranks > 1 && room < plan.parts + 2; ++room) {
    rooms_.emplace_back(home_, static_cast<std::int64_t>(kListRoom * mean));
  }
}

void Pool::make(std::int64_t number) {
  const Corpus::Batch batch = corpus_.make(number);
  rate_ = static_cast<float>(corpus_.rate_at(batch.all.first + batch.all.count / 2));
  sort(batch, number);
  if (plan_.ranks > 1) grow_rooms();
  for (int part = 0; part < plan_.parts; ++part) {
    own_[part] = plan_.ranks == 1 ? made_by(0, 0, part).of(sorted_.view())
                                  : fetch_into(rooms_[part], part, 0);
  }
  job_.wait();
}

void Pool::sort(const Corpus::Batch& batch, std::int64_t number) {
  kernels::WalkGroups groups{batch.walks,
                             group_walks_,
                             groups_,
                             static_cast<std::uint32_t>(plan_.count()),
                             static_cast<std::uint32_t>(plan_.ranks),
                             counts_.data() + 1};
  zero(home_, counts_.view());
  run_step(home_, kernels::CountVisits{groups_, groups});
  accumulate_in_place(home_, counts_.view());
  const MatrixView<std::uint64_t> starts{counts_.data(), plan_.count() + 1, 1, groups_,
                                         home_.device()};
  starts_ = job_.gather_all<std::uint64_t>(to_host(home_, starts).values);
  groups.counts = counts_.data();
  const auto stream = static_cast<std::uint32_t>(2 * number + 1);
  run_step(home_,
           kernels::ListVisits{groups_, groups, batch.own.first, window_,
                               kernels::philox_key(seed_, kernels::Purpose::SkipGram, stream),
                               sorted_.data()});
}

Share Pool::made_by(int rank, int shard, int part) const {
  const std::uint64_t* start = &starts_[rank * (plan_.count() + 1) + shard * plan_.parts + part];
  return {static_cast<std::int64_t>(start[0]), static_cast<std::int64_t>(start[1] - start[0])};
}

// Freeing waits for the device, and so for any transfer, with no one to notice if that fails.
void Pool::grow_rooms() {
  job_.wait();
  const auto grow = [&](Room& room, int part, int turn) {
    std::int64_t size = 0;
    for (int rank = 0; rank < plan_.ranks; ++rank) {
      size += made_by(rank, (job_.rank() + turn) % plan_.ranks, part).count;
    }
    if (size <= room.size()) return;
    room = {};
    room = {home_, size};
  };
  for (int part = 0; part < plan_.parts; ++part) {
    grow(rooms_[part], part, 0);
    for (int turn = 1; turn < plan_.ranks; ++turn) {
      for (const int spare : {0, 1}) grow(rooms_[plan_.parts + spare], part, turn);
    }
  }
}

Pool::List Pool::fetch(int part, int turn) {
  return turn == 0 ? own(part) : fetch_into(rooms_[plan_.parts + (fetches_ ^= 1)], part, turn);
}

// The ranks' walks are in their order, so their parts of a list are too.
Pool::List Pool::fetch_into(Room& room, int part, int turn) {
  const auto as_row = [](Span<kernels::Visit> list) { return as_matrix(list, 1, list.size); };
  const auto shard_of = [&](int rank) { return (rank + turn) % plan_.ranks; };
  const int own_rank = job_.rank();
  Exchange exchange;
  std::int64_t filled = 0;
  for (int rank = 0; rank < plan_.ranks; ++rank) {
    const auto sent = as_row(made_by(own_rank, shard_of(rank), part).of(sorted_.view()));
    const std::int64_t count = made_by(rank, shard_of(own_rank), part).count;
    const auto received = as_row(room.view().subspan(std::exchange(filled, filled + count), count));
    if (rank == own_rank) {
      copy(home_, sent, received);
    } else {
      exchange.send(rank, sent);
      exchange.receive(rank, received);
    }
  }
  job_.start(home_, exchange);
  return room.view().subspan(0, filled);
}

}  // namespace hopvec
