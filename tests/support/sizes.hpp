// Sizes just below, at and above the thresholds of kernels. Most thresholds are powers of two, so
// a case that sweeps those still covers one that is retuned.
#pragma once

#include <initializer_list>
#include <set>
#include <vector>

#include "host/runtime/access.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {

/// The elements from which a CPU cuts a dense operation into blocks.
inline constexpr int kCpuBlockWork = 16384;

/// Each threshold, and the sizes `step` below and above it.
inline std::vector<int> around(std::initializer_list<int> thresholds, int step = 1) {
  std::vector<int> sizes;
  for (const int at : thresholds) sizes.insert(sizes.end(), {at - step, at, at + step});
  return sizes;
}

inline std::vector<int> around_powers_of_two(int least, int most) {
  std::set<int> sizes;
  for (int at = least; at <= most; at *= 2) sizes.insert({at - 1, at, at + 1});
  return {sizes.begin(), sizes.end()};
}

/// An aligned kernel's neighbouring widths are a vector apart: 4 floats, or 8 of bf16. A CPU also
/// has a kernel for each number of its vectors up to 8.
inline std::vector<int> widths_up_to(int most) {
  std::set<int> widths{1, 2, 3, 4, 5, 7, 8, 9};
  for (int at = 16; at <= most; at *= 2) {
    widths.insert({at - 8, at - 4, at - 1, at, at + 1, at + 4, at + 8});
  }
  for (const int at : {24, 40, 48, 56, 80, 96, 112}) widths.insert({at - 1, at, at + 1});
  return {widths.begin(), widths.end()};
}

/// Every remainder of the loads that a kernel has in flight, and then around each power of two.
inline std::vector<int> lengths_up_to(int most) {
  std::vector<int> lengths = around_powers_of_two(16, most);
  for (int length = 0; length < 15; ++length) lengths.push_back(length);
  return lengths;
}

/// Weighted, with the rows in a random order.
inline Csr rows_of_lengths(const std::vector<int>& lengths, std::int64_t cols) {
  return random_csr(
      {.rows = std::ssize(lengths), .cols = cols, .hub_rows = lengths, .weighted = true});
}

/// The longest row of a small matrix that is no hub.
inline int chunk_length(Context& context) {
  const AggregationPlan plan(context, csr_of(1, {{0}}).view());
  return data_of(plan).forward.rows.chunk_length;
}

}  // namespace hopvec::test
