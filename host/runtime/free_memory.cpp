#include "host/runtime/free_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

#include "host/runtime/cuda_plugin.hpp"

namespace hopvec {
namespace {

constexpr std::size_t kKibibyte = 1024;

std::size_t free_host_memory() {
  std::size_t bytes = std::numeric_limits<std::size_t>::max();
  std::size_t number = 0;
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word;) {
    if (word == "MemAvailable:" && figures >> number) bytes = number * kKibibyte;
  }
  // A container sees the machine's figures above, and its own limit here.
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> number) bytes = std::min(bytes, number);
  return bytes;
}

}  // namespace

std::size_t free_memory(Device device) {
  if (device.kind == DeviceKind::Cpu) return free_host_memory();
  constexpr std::size_t kReservedShare = 32;  // For cuBLAS, NCCL and the driver's rounding.
  const std::size_t bytes =
      load_cuda_plugin<decltype(hopvec_free_cuda_memory)>("hopvec_free_cuda_memory")(device.index);
  return bytes - bytes / kReservedShare;
}

std::string shown_bytes(double bytes) {
  if (bytes < kKibibyte) return fmt::format("{:.0f} bytes", bytes);
  const char* prefix = "KMGTPE";
  for (bytes /= kKibibyte; bytes >= kKibibyte && *prefix != 'E'; bytes /= kKibibyte) ++prefix;
  return fmt::format("{:.2f} {}iB", bytes, *prefix);
}

}  // namespace hopvec
