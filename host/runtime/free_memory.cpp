#include "host/runtime/free_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include "host/runtime/cuda_plugin.hpp"

namespace hopvec {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kKibibyte = 1024;
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

/// The files of a control group's memory controller.
struct Controller {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* figure_prefix;  ///< Of those in memory.stat that include the groups below.
};

constexpr Controller kVersion1{"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                               "memory.usage_in_bytes", "total_"};
constexpr Controller kVersion2{"sys/fs/cgroup", "memory.max", "memory.current", ""};

std::optional<std::size_t> figure_in(const fs::path& file, const std::string& name) {
  std::size_t number = 0;
  std::ifstream figures(file);
  for (std::string word; figures >> word;) {
    if (word == name && figures >> number) return number;
  }
  return std::nullopt;
}

std::size_t free_in_group(const fs::path& group, const Controller& files) {
  std::size_t limit = 0;
  std::size_t used = 0;
  if (!(std::ifstream(group / files.limit) >> limit)) return kUnlimited;
  std::ifstream(group / files.usage) >> used;
  // The kernel drops cached files before it refuses memory.
  for (const char* cached : {"active_file", "inactive_file"}) {
    const std::string name = std::string(files.figure_prefix) + cached;
    used -= std::min(used, figure_in(group / "memory.stat", name).value_or(0));
  }
  return limit - std::min(limit, used);
}

}  // namespace

std::size_t free_host_memory(const fs::path& root) {
  const auto available = figure_in(root / "proc/meminfo", "MemAvailable:");
  std::size_t bytes = available ? *available * kKibibyte : kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",memory,") == std::string::npos) {
      continue;
    }
    // Every group above this one limits it too. A container has its own at the mount.
    const Controller& files = controllers.empty() ? kVersion2 : kVersion1;
    fs::path group = root / files.mount;
    bytes = std::min(bytes, free_in_group(group, files));
    for (const fs::path& name : fs::path(path).relative_path()) {
      bytes = std::min(bytes, free_in_group(group /= name, files));
    }
  }
  return bytes;
}

std::size_t free_memory(Device device) {
  if (device.kind == DeviceKind::Cpu) return free_host_memory();
  constexpr std::size_t kReservedShare = 32;  // For cuBLAS and the driver's rounding.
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
