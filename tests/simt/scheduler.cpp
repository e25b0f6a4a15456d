#include "tests/simt/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "tests/simt/checker.hpp"
#include "tests/simt/fibre.hpp"
#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/simt.hpp"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace hopvec::simt {
namespace {

struct Thread {
  uint3 index;
  Fibre* fibre = nullptr;  ///< Null until it starts.
  unsigned mask = 0;       ///< Of the warp operation that it waits at, as is `combine`.
  Combine combine = nullptr;
};

struct Warp {
  unsigned live = 0;
  unsigned ready = 0;
  unsigned waiting = 0;  ///< At a warp operation.
  Slots slots;
};

struct Barrier {
  int line = 0;
  int arrived = 0;
  int votes = 0;
  int result = 0;
};

std::minstd_rand order;
std::array<Thread, kMostThreads> threads;
std::array<Warp, kMostThreads / warpSize> warps;
int thread_count = 0;
int live_threads = 0;
std::vector<int> ready_warps;
Barrier barrier;
std::vector<Fibre*> idle_fibres;

uint3 unflatten(std::uint64_t number, dim3 size) {
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
          static_cast<unsigned>(number / size.x / size.y)};
}

int take_random_lane(unsigned& lanes) {
  const auto start = static_cast<int>(order() % warpSize);
  const int lane = (std::countr_zero(std::rotr(lanes, start)) + start) % warpSize;
  lanes &= ~(1U << lane);
  return lane;
}

int take_ready_warp() {
  const int warp = ready_warps.back();
  ready_warps.pop_back();
  return warp;
}

void make_all_ready() {
  for (int w = 0; w * warpSize < thread_count; ++w) {
    warps[w].ready = warps[w].live;
    ready_warps.push_back(w);
  }
  std::shuffle(ready_warps.begin(), ready_warps.end(), order);
  running_thread = take_ready_warp() * warpSize;
}

/// Makes another thread the running one, if any can run.
bool choose_thread() {
  int warp = running_thread / warpSize;
  if (warps[warp].ready == 0) {
    if (warps[warp].waiting != 0) {
      fail("divergent warp: lanes wait at a warp operation that others in its mask never reach");
    }
    checker::warp_converged(warp);
    if (ready_warps.empty()) {
      if (live_threads == 0) return false;
      fail("divergent barrier: some threads of the block exited instead of reaching it");
    }
    warp = take_ready_warp();
  }
  running_thread = warp * warpSize + take_random_lane(warps[warp].ready);
  threadIdx = threads[running_thread].index;
  return true;
}

/// Completes the warp operation that `lane` waits at, if all its lanes are there.
void try_release(int warp_number, int lane) {
  Warp& warp = warps[warp_number];
  const Thread* members = &threads[warp_number * warpSize];
  const unsigned lanes = members[lane].mask & warp.live;
  if ((warp.waiting & lanes) != lanes) return;
  bool same = true;
  for_each_lane(lanes, [&](int other) {
    same &= members[other].mask == members[lane].mask &&
            members[other].combine == members[lane].combine;
  });
  if (!same) return;
  members[lane].combine(warp.slots, lanes);
  if (lanes == warp.live) checker::warp_converged(warp_number);
  warp.waiting &= ~lanes;
  warp.ready |= lanes;
}

void run_to_exit() {
  threads[running_thread].fibre = &Fibre::running();
  drop_copies();
  const auto run_thread = running_launch->run_thread;
  in_device_code = true;
  run_thread(running_launch->arguments);
  in_device_code = false;

  const int warp = running_thread / warpSize;
  warps[warp].live &= ~(1U << running_thread % warpSize);
  --live_threads;
  for_each_lane(warps[warp].waiting, [&](int lane) { try_release(warp, lane); });
}

// A fibre goes straight on to a thread that has not started, which saves two switches.
void run_threads() {
  for (;;) {
    run_to_exit();
    Fibre* next = choose_thread() ? threads[running_thread].fibre : &Fibre::host();
    if (next == nullptr) continue;
    idle_fibres.push_back(&Fibre::running());
    next->resume();
  }
}

void switch_thread() {
  choose_thread();
  Fibre* next = threads[running_thread].fibre;
  if (next == nullptr) {
    if (idle_fibres.empty()) idle_fibres.push_back(&Fibre::create(run_threads));
    next = idle_fibres.back();
    idle_fibres.pop_back();
  }
  next->resume();
}

void run_block() {
  for (int t = 0; t < thread_count; ++t) {
    threads[t].fibre = nullptr;
    warps[t / warpSize].live |= 1U << t % warpSize;
  }
  live_threads = thread_count;
  std::ranges::fill(block_memory(), kPoison);
  checker::begin_block();
  make_all_ready();
  switch_thread();
}

}  // namespace

void seed_order(std::uint32_t seed) {
  std::seed_seq scrambled{seed};
  order.seed(scrambled);
}

void run_grid(const Launch& launch) {
  running_launch = &launch;
  gridDim = launch.grid;
  blockDim = launch.block;
  thread_count = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  for (int t = 0; t < thread_count; ++t) threads[t].index = unflatten(t, blockDim);
  resize_block_memory(launch.shared_bytes);
  checker::begin_launch();

  std::vector<std::uint64_t> blocks(std::uint64_t{gridDim.x} * gridDim.y * gridDim.z);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), order);
  for (const std::uint64_t block : blocks) {
    blockIdx = unflatten(block, gridDim);
    run_block();
  }
  running_launch = nullptr;
  ++counts().kernels_run;
}

void meet_lanes(unsigned mask, Combine combine, void* slot) {
  const int warp = running_thread / warpSize;
  const int lane = running_thread % warpSize;
  if ((mask >> lane & 1) == 0) fail("a lane is missing from the mask of its own warp operation");
  threads[running_thread].mask = mask;
  threads[running_thread].combine = combine;
  warps[warp].slots[lane] = slot;
  warps[warp].waiting |= 1U << lane;
  try_release(warp, lane);
  switch_thread();
}

int block_barrier(bool predicate, int line) {
  const EmulatorCall call;
  if (barrier.arrived > 0 && barrier.line != line) {
    fail("divergent barrier: other threads wait on line " + std::to_string(barrier.line));
  }
  barrier.line = line;
  barrier.votes += predicate;
  if (++barrier.arrived == thread_count) {
    barrier = {.result = barrier.votes};
    checker::warp_converged(running_thread / warpSize);
    checker::block_barrier();
    make_all_ready();
  }
  switch_thread();
  return barrier.result;
}

}  // namespace hopvec::simt
