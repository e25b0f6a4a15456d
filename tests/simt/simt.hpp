// What tests can ask of the emulated machine. docs/emulation.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>

namespace hopvec::simt {

/// Few multiprocessors and a small L2 let small inputs reach grid-stride loops and column slices.
struct Machine {
  bool has_driver = true;
  int devices = 2;  ///< At most.
  int compute_capability = 90;
  int multiprocessors = 4;
  int shared_bytes_per_block = 163 << 10;
  int l2_bytes = 256 << 10;
  std::size_t memory_bytes = std::size_t{20} << 30;  ///< The cap on each device.
  /// Work on the legacy stream is a bug, unless a caller has asked for that stream.
  bool allows_legacy_stream = false;
  bool pins_memory = true;
  bool loads_kernels = true;           ///< Or else the driver is too old for their PTX.
  bool finishes_queried_work = true;   ///< Or else it waits on a network that is down.
  bool network_fails = false;          ///< NCCL then says so.
  std::set<int> claimed_devices = {};  ///< Another process has them in exclusive mode.
};

/// A test may change it. Each test starts with the defaults.
Machine& machine();

/// Copies in one direction between the host and a device. They count when they run.
struct Traffic {
  std::int64_t copies = 0;
  std::int64_t bytes = 0;
  std::set<std::int64_t> sizes;  ///< The distinct ones, in bytes.
};

/// Since the test started, or since it assigned `{}`.
struct Counts {
  Traffic to_device;
  Traffic to_host;
  /// Calls that block the host until the device has caught up. cudaFree is one.
  std::int64_t waits = 0;
  std::int64_t allocations = 0;
  unsigned opened_devices = 0;  ///< A bit for each that was selected, which opens a context on it.
  /// Calls that queue work: a kernel, a product, a sort, a copy, a fill or a whole graph.
  std::int64_t launches = 0;
  std::int64_t graphs_launched = 0;
  std::int64_t kernels_run = 0;  ///< Those in graphs too.
  /// Between the host and a device, while another of its streams had work to do.
  std::size_t bytes_moved_beside_work = 0;
};

Counts& counts();

}  // namespace hopvec::simt
