#include "tests/simt/report.hpp"

#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "tests/simt/scheduler.hpp"

namespace hopvec::simt {
namespace {

std::string symbolize(std::span<const void* const> return_addresses) {
  std::string command = "addr2line -Cfips -e /proc/" + std::to_string(getpid()) + "/exe";
  std::array<char, 1024> text{};
  for (const void* address : return_addresses) {
    const auto call = reinterpret_cast<std::uintptr_t>(address) - 1 - _r_debug.r_map->l_addr;
    std::snprintf(text.data(), text.size(), " %zx", call);
    command += text.data();
  }
  std::string lines;
  if (FILE* output = popen(command.c_str(), "r")) {
    while (std::fgets(text.data(), text.size(), output) != nullptr) lines += text.data();
    pclose(output);
  }
  return lines;
}

}  // namespace

std::string source_of(const void* address) {
  return symbolize(std::array{address});
}

void fail(std::string_view fault) {
  in_device_code = false;
  std::fprintf(stderr, "emulated CUDA: %s\n", std::string(fault).c_str());
  if (running_launch != nullptr) {
    std::fprintf(stderr, "in thread %d of block (%u, %u, %u)\n", running_thread, blockIdx.x,
                 blockIdx.y, blockIdx.z);
  }
  std::array<void*, 12> stack{};
  const int depth = backtrace(stack.data(), stack.size());
  std::fputs(symbolize(std::span(stack).first(depth).subspan(1)).c_str(), stderr);
  std::abort();
}

void trap() {
  fail("the kernel trapped");
}

}  // namespace hopvec::simt
