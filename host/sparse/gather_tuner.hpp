// The one place that turns timings into choices.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "hopvec/ops/topology.hpp"
#include "host/runtime/context_access.hpp"
#include "kernels/common/aggregate.hpp"

namespace hopvec {

/// Timing repeats a gather up to ten times, which is 5% of this many.
inline constexpr std::int64_t kCallsThatRepayTuning = 200;

/// Runs the gathers over one side of a topology, each in the fastest way that it has found.
class GatherTuner {
 public:
  /// First it times the ways, if the context's Timing and the topology's options allow that.
  void gather(Context& context, kernels::AggregateArgs args, const TopologyOptions& options,
              bool backward) const;

 private:
  /// The width, the type of x, and whether it takes maxima.
  using Kind = std::tuple<std::int64_t, std::size_t, bool>;
  struct Record {
    std::int64_t calls = 0;
    bool timed = false;
    std::optional<kernels::GatherChoice> choice = {};
  };

  mutable std::mutex mutex_;
  mutable std::map<Kind, Record> records_;
};

/// Sets when a context's gathers are timed, for as long as it lasts.
class TuningScope {
 public:
  TuningScope(const Context& context, kernels::Timing::When when)
      : when_(backend_of(context).timing().when), before_(std::exchange(when_, when)) {}
  TuningScope(const TuningScope&) = delete;
  TuningScope& operator=(const TuningScope&) = delete;
  ~TuningScope() { when_ = before_; }

 private:
  kernels::Timing::When& when_;
  kernels::Timing::When before_;
};

}  // namespace hopvec
