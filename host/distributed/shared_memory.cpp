// The memory is a file with no name, which the other processes open through /proc. Unlike one in
// /dev/shm, it has no size limit of its own, and no crash can leave it behind.
#include "host/distributed/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "host/runtime/require.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kAlignment = 64;

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

/// Where the keeper has its file.
struct Address {
  int keeper = 0;
  pid_t process = 0;
  int descriptor = -1;
  dev_t device = 0;
  ino_t inode = 0;

  [[nodiscard]] std::string path() const {
    return fmt::format("/proc/{}/fd/{}", process, descriptor);
  }
};

File new_file() {
  return File(fdopen(memfd_create("hopvec", MFD_CLOEXEC), "w+"));
}

Address address_of(const Job& job, const File& file) {
  struct stat facts {};
  if (!file || fstat(fileno(file.get()), &facts) != 0) return {job.keeper()};
  return {job.keeper(), getpid(), fileno(file.get()), facts.st_dev, facts.st_ino};
}

void check(bool succeeded) {
  if (!succeeded) fail("the ranks of this machine cannot share memory: {}", std::strerror(errno));
}

}  // namespace

bool can_share_memory(Job& job) {
  const File file = job.is_keeper() ? new_file() : nullptr;
  const Address address = of_keeper(job, address_of(job, file));
  struct stat facts {};
  return !job.any(stat(address.path().c_str(), &facts) != 0 || facts.st_dev != address.device ||
                  facts.st_ino != address.inode);
}

Mapping share_bytes(Job& job, std::span<std::span<const std::byte>> arrays) {
  if (job.ranks() == 1 || job.rehearsing()) return nullptr;
  const bool shared = std::ranges::count(job.gather(job.keeper()), job.keeper()) > 1;
  std::vector<std::int64_t> sizes;
  File file;
  if (shared && job.is_keeper()) check((file = new_file()) != nullptr);
  for (const std::span<const std::byte> array : arrays) {
    sizes.push_back(std::ssize(array));
    if (!file || array.empty()) continue;
    check(fseeko(file.get(), kernels::round_up(ftello(file.get()), kAlignment), SEEK_SET) == 0 &&
          std::fwrite(array.data(), 1, array.size(), file.get()) == array.size() &&
          std::fflush(file.get()) == 0);
  }
  const std::vector<std::int64_t> all_sizes = job.gather_all<std::int64_t>(sizes);
  const Address address = of_keeper(job, address_of(job, file));

  Mapping mapping;
  if (shared) {
    const auto given = std::span(all_sizes).subspan(job.keeper() * sizes.size(), sizes.size());
    std::int64_t bytes = kAlignment;  // Nothing cannot be mapped.
    for (const std::int64_t size : given) bytes += kernels::round_up(size, kAlignment);
    const File opened(std::fopen(address.path().c_str(), "re"));
    check(opened != nullptr);
    void* memory = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, fileno(opened.get()), 0);
    check(memory != MAP_FAILED);
    mapping = {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
    const auto* next = static_cast<const std::byte*>(memory);
    for (std::size_t at = 0; at < arrays.size(); ++at) {
      arrays[at] = {next, static_cast<std::size_t>(given[at])};
      next += kernels::round_up(given[at], kAlignment);
    }
  }
  std::ignore = job.any(false);  // The keeper's file stays open until all have mapped it.
  return mapping;
}

Mapping share_on_machine(Job& job, CsrView& rows) {
  std::span offsets(rows.offsets, rows.offsets == nullptr ? 0 : rows.rows + 1);
  std::span indices(rows.indices, rows.entries);
  std::span weights(rows.weights, rows.weights == nullptr ? 0 : rows.entries);
  rows = of_keeper(job, rows);
  Mapping mapping = share_on_machine(job, offsets, indices, weights);
  rows.offsets = offsets.empty() ? nullptr : offsets.data();
  rows.indices = indices.data();
  rows.weights = weights.empty() ? nullptr : weights.data();
  return mapping;
}

}  // namespace hopvec
