#pragma once

#include <cstdint>

#include "hopvec/context.hpp"
#include "hopvec/view.hpp"

namespace hopvec {

/// A training step's number, from 0: `value`, plus the one element of `counter` if there is one.
/// A counter lives on the device, so a step recorded in a CUDA graph advances when replayed.
struct Step {
  std::uint64_t value = 0;
  Span<const std::uint64_t> counter = {};
};

/// Chooses random numbers. One key gives the same draws on every back end and at any thread count.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;  ///< Tells apart the calls of one step, such as one for each layer.
  Step step = {};
};

/// Adds 1 to a step counter of one element.
HOPVEC_API void advance(Context& context, Span<std::uint64_t> counter);

}  // namespace hopvec
