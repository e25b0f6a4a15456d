// Runs a launch one block at a time. Blocks, warps and lanes go in a seeded random order, and each
// warp runs as far as it can, so that code which relies on any other order goes wrong.
#pragma once

#include <array>
#include <cstdint>

#include "tests/simt/calls.hpp"

namespace hopvec::simt {

inline constexpr int kMostThreads = 1024;

/// Null on the host.
inline const Launch* running_launch = nullptr;
/// Its number in the block.
inline int running_thread = 0;
inline bool in_device_code = false;

/// Marks a call from device code, whose own memory accesses are not the kernel's.
struct EmulatorCall {
  EmulatorCall() { in_device_code = false; }
  ~EmulatorCall() { in_device_code = true; }
};

void seed_order(std::uint32_t seed);
void run_grid(const Launch& launch);

/// Each lane's operands and results, for an operation of several lanes.
using Slots = std::array<void*, warpSize>;
using Combine = void (*)(const Slots& slots, unsigned lanes);

/// Waits for the live lanes of `mask`, and calls `combine` once for them all.
void meet_lanes(unsigned mask, Combine combine, void* slot);

template <typename Visit>
void for_each_lane(unsigned lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

/// Forgets the running thread's unfinished copies.
void drop_copies();

}  // namespace hopvec::simt
