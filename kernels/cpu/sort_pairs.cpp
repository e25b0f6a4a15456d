// A stable radix sort, from the lowest digit up. In each pass a thread counts the digits of its own
// run of pairs, and then moves that run to where the counts of all runs place it. Deterministic.
#include "kernels/cpu/sort_pairs.hpp"

#include <algorithm>
#include <utility>

#include "kernels/common/work_space.hpp"

namespace hopvec::kernels {
namespace {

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

}  // namespace

void sort_pairs(Backend& backend, const SortPairs& sort, int threads) {
  constexpr std::int64_t kLeastRun = 32768;
  // Past these, the places that one pass writes no longer fit a core's caches.
  constexpr int kMostBitsAtOnce = 14;
  const int runs = static_cast<int>(std::clamp<std::int64_t>(sort.items / kLeastRun, 1, threads));
  // An odd number of passes ends in the result.
  const int passes = sort.key_bits <= kMostBitsAtOnce ? 1 : 3;
  const auto bits = static_cast<int>(ceil_div(sort.key_bits, passes));
  const std::uint32_t digits = 1U << bits;
  const std::int64_t stride = round_up(digits, 16);  // Runs share no cache line.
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
    for_each_run(sort.items, runs, [=](int run, std::int64_t first, std::int64_t end) {
      std::uint32_t* next = cursors + run * stride;
      for (std::int64_t i = first; i < end; ++i) {
        const std::uint32_t key = from.keys[i];
        const std::uint32_t place = next[digit(key)]++;
        to.keys[place] = key;
        to.values[place] = from.values[i];
      }
    });
  }
}

}  // namespace hopvec::kernels
