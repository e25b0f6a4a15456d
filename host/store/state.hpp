#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "hopvec/ops/optimizer.hpp"
#include "host/store/safetensors.hpp"

namespace hopvec {

/// A table whose rows lie in partitions, and maybe on several ranks, all of which make each call.
/// A block is in host memory, and starts at the node `first`.
struct SpreadTable {
  std::function<void(std::int64_t first, MatrixView<float> block)> gather_on_first;
  std::function<void(std::int64_t first, MatrixView<const float> block)> keep_own_rows;
};

/// What a checkpoint saves and restores: packed memory on the host or the device, or a spread
/// table. Unless it is one of those or summed(), every rank has the same.
struct StateTensor {
  const char* dtype;
  Shape shape;
  Span<char> bytes;
  bool is_summed = false;
  SpreadTable spread = {};

  StateTensor(std::int64_t rows, std::int64_t cols, SpreadTable table)
      : dtype(kDtype<float>),
        shape{rows, cols},
        bytes{nullptr, rows * cols * std::int64_t{sizeof(float)}},
        spread(std::move(table)) {}
  template <typename T>
  StateTensor(Span<T> values)
      : dtype(kDtype<T>),
        shape{values.size},
        bytes{reinterpret_cast<char*>(values.data), values.size * std::int64_t{sizeof(T)},
              values.device} {
    static_assert(kDtype<T> != nullptr);
  }
  template <typename T>
  StateTensor(MatrixView<T> values)
      : StateTensor(Span<T>{values.data, values.rows * values.cols, values.device}) {
    shape = {values.rows, values.cols};
  }
  /// One number on the host.
  template <typename T>
  StateTensor(T* value) : StateTensor(Span<T>{value, 1}) {}
};

/// Doubles of which each rank has its own part. The file holds their sum.
inline StateTensor summed(StateTensor parts) {
  parts.is_summed = true;
  return parts;
}

/// The names are those in the file, so they may never change.
using TrainingState = std::map<std::string, StateTensor>;

inline void add_prefixed(TrainingState& state, const std::string& prefix,
                         const TrainingState& part) {
  for (const auto& [name, tensor] : part) state.emplace(prefix + name, tensor);
}

/// The library's own way into an optimiser.
struct OptimizerAccess {
  static void set_rate(Optimizer& optimizer, float rate) {
    optimizer.options_.learning_rate = rate;
  }
  /// Row stamps are no part of it: they matter only within a step.
  static TrainingState state(Optimizer& optimizer) {
    if (optimizer.options_.rule != UpdateRule::Adam) return {};
    return {{"first_moment", optimizer.first_moment_.view()},
            {"second_moment", optimizer.second_moment_.view()}};
  }
};

}  // namespace hopvec
