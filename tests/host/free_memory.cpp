// The host's free memory, by made-up copies of the kernel's files.
#include "host/runtime/free_memory.hpp"

#include <gtest/gtest.h>

#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {
namespace {

class FreeHostMemory : public ::testing::Test {
 protected:
  FreeHostMemory() { put("proc/meminfo", "MemTotal: 99 kB\nMemAvailable: 50 kB\n"); }

  void put(const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root_ / name).parent_path());
    root_.write(name, text);
  }
  [[nodiscard]] std::size_t free_bytes() const { return free_host_memory(root_ / "."); }

 private:
  ScratchFolder root_;
};

TEST_F(FreeHostMemory, IsTheMachinesWithoutALimit) {
  put("proc/self/cgroup", "0::/user.slice\n");
  put("sys/fs/cgroup/user.slice/memory.max", "max\n");
  EXPECT_EQ(free_bytes(), 50 * 1024);
}

TEST_F(FreeHostMemory, IsWhatTheTightestGroupAboveLeavesWithItsCachedFilesInVersion2) {
  put("proc/self/cgroup", "0::/slurm/job:1/task\n");
  put("sys/fs/cgroup/slurm/job:1/task/memory.max", "9500\n");
  put("sys/fs/cgroup/slurm/job:1/memory.max", "10000\n");
  put("sys/fs/cgroup/slurm/job:1/memory.current", "7000\n");
  put("sys/fs/cgroup/slurm/job:1/memory.stat", "file 5000\ninactive_file 1000\nactive_file 500\n");
  EXPECT_EQ(free_bytes(), 4500);
  put("sys/fs/cgroup/slurm/job:1/memory.current", "12000\n");
  EXPECT_EQ(free_bytes(), 0);
}

TEST_F(FreeHostMemory, FollowsTheMemoryControllerInVersion1) {
  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/\n");
  put("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "8000\n");
  put("sys/fs/cgroup/memory/slurm/job/memory.usage_in_bytes", "3000\n");
  put("sys/fs/cgroup/memory/slurm/job/memory.stat", "inactive_file 7\ntotal_inactive_file 100\n");
  EXPECT_EQ(free_bytes(), 5100);
}

TEST_F(FreeHostMemory, IsThatOfTheMountInAContainerThatSeesTheHostsPath) {
  put("proc/self/cgroup", "4:memory:/docker/abc\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(free_bytes(), 2000);
}

}  // namespace
}  // namespace hopvec::test
