#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "host/runtime/pieces.hpp"

namespace hopvec::io {

/// Moves a part of a file's values to the end of the others, of which there may come to be
/// `growth` times as many. Reserving for that spares copies, and unused room takes no memory.
template <typename T>
void append(std::vector<T>& values, std::vector<T>& part, double growth) {
  constexpr std::size_t kFairSample = (4 << 20) / sizeof(T);
  constexpr std::size_t kStretch = (32 << 20) / sizeof(T);
  constexpr double kMargin = 1.25;
  const std::size_t before = values.size();
  const std::size_t size = before + part.size();
  if (size > values.capacity()) {
    const double factor = size < kFairSample ? 2 : std::max(2.0, kMargin * growth);
    reserve_huge(values, static_cast<std::size_t>(factor * static_cast<double>(size)));
  }
  values.insert(values.end(), std::move_iterator(part.begin()), std::move_iterator(part.end()));
  if (before / kStretch != size / kStretch) {
    reserve_on_threads(values, std::min(size + kStretch, values.capacity()));
  }
}

}  // namespace hopvec::io
