#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "hopvec/ops/optimizer.hpp"
#include "host/store/safetensors.hpp"

namespace hopvec {

/// Views packed memory, on the host or the device, that a checkpoint saves and restores.
struct StateTensor {
  const char* dtype;
  Shape shape;
  Span<char> bytes;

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

/// The names are those in the file, so they may never change.
using TrainingState = std::map<std::string, StateTensor>;

inline void add_prefixed(TrainingState& state, const std::string& prefix,
                         const TrainingState& part) {
  for (const auto& [name, tensor] : part) state.emplace(prefix + name, tensor);
}

/// The library's own way into an optimiser.
struct OptimizerAccess {
  /// Row stamps are no part of it: they matter only within a step.
  static TrainingState state(Optimizer& optimizer) {
    if (optimizer.options_.rule != UpdateRule::Adam) return {};
    return {{"first_moment", optimizer.first_moment_.view()},
            {"second_moment", optimizer.second_moment_.view()}};
  }
};

}  // namespace hopvec
