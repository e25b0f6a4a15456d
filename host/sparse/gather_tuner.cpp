#include "host/sparse/gather_tuner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using namespace kernels;

/// A smaller gather takes a GPU little longer than the wait for it does.
constexpr double kLeastElements = 1 << 27;
/// A smaller gain may be noise.
constexpr double kLeastSpeedup = 1.04;
/// A way whose first run is this much slower than the default gets no second.
constexpr double kHopeless = 1.5;

std::string describe(const GatherChoice& choice) {
  std::string text =
      choice.slice_bytes == 0 ? "whole rows" : fmt::format("{}-byte slices", choice.slice_bytes);
  if (choice.loads_in_flight > 0) text += fmt::format(", {} loads", choice.loads_in_flight);
  if (choice.hot_marks) text += ", hot marks";
  if (choice.own_order) text += ", own order";
  return text;
}

double seconds_of(Backend& backend, const AggregateArgs& args) {
  backend.synchronize();
  const auto start = std::chrono::steady_clock::now();
  backend.aggregate(args);
  backend.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Winner {
  GatherChoice choice;
  double speedup = 1;
};

/// Leaves the gather's result. Each way runs twice, since a first run loads code and touches pages.
Winner race(Context& context, AggregateArgs args, const std::vector<GatherChoice>& ways) {
  Buffer<std::uint64_t> hashes(context, args.out.rows + 1);
  const Span<std::uint64_t> differences = hashes.view().subspan(args.out.rows, 1);
  std::vector<double> seconds(ways.size(), INFINITY);
  std::size_t last = 0;
  const auto run = [&](std::size_t way) {
    last = way;
    args.choice = ways[way];
    seconds[way] = std::min(seconds[way], seconds_of(backend_of(context), args));
  };
  for (std::size_t turn = 0; turn <= ways.size(); ++turn) run(turn % ways.size());
  run_step(context, HashRows{args.out.rows, args.out, hashes.data()});
  for (std::size_t way = 1; way < ways.size(); ++way) {
    if (seconds[way] < kHopeless * seconds[0]) run(way);
  }

  const std::size_t best = std::ranges::min_element(seconds) - seconds.begin();
  const std::size_t kept = seconds[0] >= kLeastSpeedup * seconds[best] ? best : 0;
  const Winner winner{ways[kept], seconds[0] / seconds[kept]};
  if (kept > 0) {
    if (last != kept) run(kept);
    zero(context, differences);
    run_step(context, HashRows{args.out.rows, args.out, hashes.data(), differences.data});
    if (to_host(context, differences).front() == 0) return winner;
  }
  if (last != 0) run(0);
  return {ways[0]};
}

}  // namespace

void GatherTuner::gather(Context& context, AggregateArgs args, const TopologyOptions& options,
                         bool backward) const {
  Backend& backend = backend_of(context);
  Timing& timing = backend.timing();
  const std::int64_t width = args.out.cols;
  const bool may_wait = !options.trusted || context.device().kind == DeviceKind::Cpu;
  const bool large =
      static_cast<double>(args.rows.csr.entries) * static_cast<double>(width) >= kLeastElements;

  std::unique_lock lock(mutex_);
  const Kind kind{width, args.x.index(), args.reduction == Reduction::Max};
  const bool counts = timing.when == Timing::Always ||
                      (timing.when != Timing::Never && options.reused && may_wait && large);
  const auto found = counts ? records_.try_emplace(kind).first : records_.find(kind);
  if (found != records_.end()) args.choice = found->second.choice;
  const bool due = counts && !found->second.timed &&
                   (++found->second.calls > kCallsThatRepayTuning || timing.when >= Timing::AtOnce);
  // A sum that is added to its result cannot be repeated.
  const bool races = due && !args.accumulate && !backend.is_recording();
  if (races) found->second.timed = true;
  lock.unlock();

  const auto ways = races ? backend.gather_choices(args) : std::vector<GatherChoice>();
  if (ways.size() < 2) return backend.aggregate(args);
  try {
    const Winner winner = race(context, args, ways);
    timing.made.push_back({width, std::holds_alternative<MatrixView<const Bf16>>(args.x), backward,
                           describe(winner.choice), winner.speedup});
    lock.lock();
    found->second.choice = winner.choice;
  } catch (const OutOfMemory&) {
    backend.aggregate(args);  // The job itself may still fit.
  }
}

}  // namespace hopvec
