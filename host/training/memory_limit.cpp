// No training has a formula for its memory, skip-gram aside. One that comes near the limit is
// rehearsed and made afresh, so that whatever it would allocate later fails at once. One that fails
// is rehearsed again in a context that only counts, to say how much it needs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "host/model/encoders.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/runtime/refusal.hpp"
#include "host/training/method_rules.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {
namespace {

/// A rehearsal doubles the time to start. What comes after the constructor is tapes, work space and
/// results, so a job with room to grow this much is spared it.
constexpr double kSafeGrowth = 4;
constexpr double kSafeBytes = 1 << 30;

/// Once each, all that Trainer asks of a training.
void rehearse(const TrainingSetup& setup, Training& training) {
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error&) {
      // A solver that reads only zeros gives up, by when it has made its buffers.
      if (!only_counts(setup.context)) throw;
    }
  };
  // A caller's source of pairs may count its calls.
  if (!std::holds_alternative<CustomSimilarity>(setup.method.similarity)) {
    attempt([&] {
      for (std::int64_t step = 0; step < training.distinct_steps(); ++step) training.step(step);
    });
  }
  attempt([&] { training.end_epoch(1); });
  TrainingReport report;
  attempt([&] { training.complete(report); });
  // Some make a few copies of the result, which a job that is being refused may have no room for.
  const double copies =
      16.0 * setup.data.graph.nodes() * static_cast<double>(embedding_width(setup.method.encoder));
  if (copies >= static_cast<double>(free_memory({}))) return;
  attempt([&] { static_cast<void>(training.embeddings()); });
}

std::unique_ptr<Training> make_rehearsed(const TrainingSetup& setup) {
  const std::size_t before = setup.context.memory().bytes;
  std::unique_ptr<Training> training = make_training(setup);
  const auto held = static_cast<double>(setup.context.memory().bytes - before);
  double spare = room_in(setup.context) - kSafeGrowth * held - kSafeBytes;
  // The ranks of a machine make what is streamed together.
  if (setup.streamed ? setup.job.any(spare < 0) : spare < 0) {
    {
      const Job::Rehearsal alone(setup.job);
      rehearse(setup, *training);
    }
    // Its exact passes come and go, and take less than a step holds.
    spare = room_in(setup.context) - static_cast<double>(setup.context.memory().bytes - before);
    training.reset();
    training = make_training(setup);
  }
  if (std::isfinite(spare)) training->use_spare_memory(spare);
  return training;
}

/// The count leaves out the kernels' work space, but has the host's, which outlasts the training.
/// `held` is what the real context has of both.
double counted_bytes(const TrainingSetup& real, double held) {
  Context context = counting_context(real.context);
  const TrainingSetup setup{context,       real.method,    real.data, real.options,
                            real.streamed, real.decisions, real.job};
  const Job::Rehearsal alone(setup.job);
  rehearse(setup, *make_training(setup));
  make_training(setup);  // Afresh, as the real one is: it then plans beside its work space.
  const double uncounted = std::max(0.0, held - static_cast<double>(context.memory().bytes));
  return static_cast<double>(context.memory().peak_bytes) + uncounted;
}

std::string advice_for(const Method& method) {
  if (is_sampled(method)) return "; a smaller --batch-size or --fanout needs less";
  if (std::holds_alternative<LookupEncoder>(method.encoder)) {
    return "; only deepwalk and node2vec can train in partitions";
  }
  if (!runs_on_blocks(method.encoder) || !can_sample(method)) return "";
  return "; sampled batches (--fanout) can leave the graph and the features in host memory";
}

}  // namespace

std::unique_ptr<Training> make_within_limit(const TrainingSetup& setup) {
  if (is_skipgram(setup.method)) return make_training(setup);
  const double room = room_in(setup.context);
  std::vector<TrainingSetup> ways{setup};
  if (is_sampled(setup.method) && reads_features(setup.method.encoder))
    ways.emplace_back(setup).streamed = true;
  std::optional<OutOfMemory> failure;
  for (const TrainingSetup& way : ways) {
    const bool is_last = &way == &ways.back();
    std::unique_ptr<Training> training;
    try {
      training = make_rehearsed(way);
    } catch (const Refusal&) {
      throw;
    } catch (const OutOfMemory& error) {
      failure = error;
    }
    // Ranks share out their exact passes, so all stream if any must.
    if (is_last ? training != nullptr : !setup.job.any(training == nullptr)) return training;
  }
  if (std::isinf(room)) throw OutOfMemory(failure.value());
  if (setup.job.ranks() > 1 && ways.size() > 1) {  // To count, each would copy the host's features.
    throw OutOfMemory(failure.value().what() + advice_for(setup.method),
                      failure.value().bytes_needed());
  }

  double needed = std::numeric_limits<double>::infinity();
  // Work space is either still held or was what did not fit.
  const double held = room - room_in(setup.context);
  for (const TrainingSetup& way : ways) needed = std::min(needed, counted_bytes(way, held));
  if (needed <= room) needed += static_cast<double>(failure.value().bytes_needed());
  if (needed <= room) throw OutOfMemory(failure.value());  // The device has less than the limit.
  throw Refusal(fmt::format("this job needs at least {} on {}, but the memory limit leaves {}{}",
                            shown_bytes(needed), to_string(setup.context.device()),
                            shown_bytes(room), advice_for(setup.method)),
                needed);
}

}  // namespace hopvec
