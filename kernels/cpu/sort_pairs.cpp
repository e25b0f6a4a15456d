// A stable radix sort, from the lowest digit up. In each pass a thread counts the digits of its own
// run of pairs, and then moves that run to where the counts of all runs place it. Deterministic.
#include "kernels/cpu/sort_pairs.hpp"

#include <algorithm>
#include <utility>

#include "kernels/common/work_space.hpp"

namespace hopvec::kernels {
namespace {

constexpr std::int64_t kLineItems = 16;

struct Pairs {
  std::uint32_t* keys;
  std::uint32_t* values;
};

template <typename Body>
void for_each_run(std::int64_t items, int runs, const Body& body) {
  // Even a parallel region of one thread costs a system call.
  if (runs == 1) return body(0, 0, items);
#pragma omp parallel for schedule(static) num_threads(runs)
  for (int run = 0; run < runs; ++run) body(run, items * run / runs, items * (run + 1) / runs);
}

/// The places that a pass is writing must fit a core's caches, or the shared one if counting the
/// digits costs less than the passes saved, and the pairs span few enough pages.
bool fits_one_pass(const SortPairs& sort, std::int64_t runs) {
  constexpr int kBitsForCore = 14;
  constexpr int kBitsForSharedCache = 18;
  constexpr std::int64_t kMostItems = 1 << 24;
  return sort.key_bits <= kBitsForCore ||
         (sort.key_bits <= kBitsForSharedCache && runs << sort.key_bits <= sort.items &&
          sort.items <= kMostItems);
}

/// For a single pass. Keys are not moved, since their counts say where they stand.
void place_by_whole_keys(const SortPairs& sort, int runs, std::uint32_t* cursors,
                         std::int64_t stride) {
  constexpr std::int64_t kAhead = 24;
  const std::uint32_t mask = (1U << sort.key_bits) - 1;
  for_each_run(sort.items, runs, [=](int run, std::int64_t first, std::int64_t end) {
    std::uint32_t* next = cursors + run * stride;
    for (std::int64_t i = first; i < end; ++i) {
      __builtin_prefetch(sort.sorted_values +
                         next[sort.keys[std::min(i + kAhead, end - 1)] & mask]);
      sort.sorted_values[next[sort.keys[i] & mask]++] = sort.values[i];
    }
  });
  const std::uint32_t* ends = cursors + (runs - 1) * stride;
  for_each_run(mask + 1, runs, [=](int /*run*/, std::int64_t first, std::int64_t end) {
    for (std::int64_t key = first; key < end; ++key) {
      std::fill(sort.sorted_keys + (key == 0 ? 0 : ends[key - 1]), sort.sorted_keys + ends[key],
                static_cast<std::uint32_t>(key));
    }
  });
}

}  // namespace

void sort_pairs(Backend& backend, const SortPairs& sort, int threads) {
  constexpr std::int64_t kLeastRun = 32768;
  const int runs = static_cast<int>(std::clamp<std::int64_t>(sort.items / kLeastRun, 1, threads));
  // An odd number of passes ends in the result.
  const int passes = fits_one_pass(sort, runs) ? 1 : 3;
  const auto bits = static_cast<int>(ceil_div(sort.key_bits, passes));
  const std::uint32_t digits = 1U << bits;
  const std::int64_t stride = round_up(digits, kLineItems);  // Runs share no cache line.
  const WorkSpace work(backend, &Backend::scratch, runs * stride * sizeof(std::uint32_t),
                       sort.repeats);
  auto* const cursors = reinterpret_cast<std::uint32_t*>(work.data());

  Pairs from{sort.keys, sort.values};
  Pairs to{sort.sorted_keys, sort.sorted_values};
  for (int pass = 0; pass < passes; ++pass, std::swap(from, to)) {
    const auto digit = [shift = pass * bits, mask = digits - 1](std::uint32_t key) {
      return key >> shift & mask;
    };
    for_each_run(sort.items, runs, [=](int run, std::int64_t first, std::int64_t end) {
      std::uint32_t* counts = cursors + run * stride;
      std::fill_n(counts, digits, 0);
      for (std::int64_t i = first; i < end; ++i) ++counts[digit(from.keys[i])];
    });
    std::uint32_t before = 0;
    for (std::uint32_t value = 0; value < digits; ++value) {
      for (int run = 0; run < runs; ++run) {
        const std::uint32_t count = std::exchange(cursors[run * stride + value], before);
        before += count;
      }
    }
    if (passes == 1) return place_by_whole_keys(sort, runs, cursors, stride);
    for_each_run(sort.items, runs, [=](int run, std::int64_t first, std::int64_t end) {
      std::uint32_t* next = cursors + run * stride;
      for (std::int64_t i = first; i < end; ++i) {
        const std::uint32_t key = from.keys[i];
        const std::uint32_t place = next[digit(key)]++;
        to.keys[place] = key;
        to.values[place] = from.values[i];
        // There are more streams than the processor follows by itself.
        __builtin_prefetch(to.keys + place + kLineItems);
        __builtin_prefetch(to.values + place + kLineItems);
      }
    });
  }
}

}  // namespace hopvec::kernels
