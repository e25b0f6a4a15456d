// What `hopvec check` runs. Every input is built in and seeded.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "hopvec/context.hpp"

namespace hopvec::check {

/// Makes a context of one back end, in the modes that a case needs.
using Opener = std::function<Context(const ContextOptions&)>;

/// A case's results, on the host. A double holds a float or a node exactly.
using Arrays = std::vector<std::vector<double>>;

/// Its inputs come from the host, so that a fault shows in the family that has it.
struct Case {
  std::string family;
  std::string name;
  double limit = 0;
  std::function<Arrays(Context&)> run;
  ContextOptions modes = {};
};

std::vector<Case> kernel_cases();

struct Result {
  std::string family;
  std::string name;
  double limit = 0;
  double error = std::numeric_limits<double>::quiet_NaN();
  std::string exception = {};  ///< The message, if the case threw.

  [[nodiscard]] bool passed() const { return error <= limit; }
};

/// What `error` returns, or what it throws: a case that fails does not stop the others.
Result attempt(std::string family, std::string name, double limit,
               const std::function<double()>& error);

/// Runs each case on both back ends. The error is the largest difference within one of its arrays,
/// over that array's largest expected magnitude.
std::vector<Result> compare_kernels(const Opener& tested, const Opener& oracle);

struct TrainingSizes {
  NodeId nodes = 1024;
  int dimensions = 128;
  int walk_length = 80;
  int walks_per_node = 4;
  int epochs = 40;  ///< Of the network.
};

/// Trains DeepWalk and a GCN on a graph with planted communities. The error is the share of
/// held-out nodes that are put in the wrong one.
std::vector<Result> train_on_communities(const Opener& tested, const TrainingSizes& sizes = {});

struct RateSizes {
  NodeId nodes = 1 << 17;
  std::int64_t trained_walks = 0;  ///< At most `nodes`.
  double seconds = 0.1;            ///< The least that each operation is repeated for.

  /// Enough to fill the device, and little enough to be quick.
  static RateSizes of(Device device) {
    return {.trained_walks = device.kind == DeviceKind::Cpu ? 1 << 10 : 1 << 16};
  }
};

struct Rate {
  std::string name;
  std::string unit;
  double per_second = 0;
};

struct Rates {
  std::vector<Rate> measured;
  Result result;  ///< Fails only if an operation throws.
};

Rates measure_rates(const Opener& tested, const RateSizes& sizes);

}  // namespace hopvec::check
