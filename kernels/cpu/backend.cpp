#include "kernels/cpu/backend.hpp"

#include <hwy/targets.h>
#include <omp.h>
#include <pthread.h>

namespace hopvec::kernels {
namespace {

// A child of fork() would wait for ever for its parent's OpenMP threads. So they end before the
// fork, and each process starts its own when it next needs them.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

CpuBackend::CpuBackend(const ContextOptions& options)
    : HostBackend(options),
      threads_(options.threads > 0 ? options.threads : omp_get_max_threads()) {}

std::string CpuBackend::description() const {
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  const std::int64_t best = usable & -usable;  // Highway gives better targets lower bits.
  const std::string vectors = best == HWY_AVX3 ? "AVX-512" : hwy::TargetName(best);
  return "CPU (" + vectors + ", " + std::to_string(threads_) +
         (threads_ == 1 ? " thread)" : " threads)");
}

}  // namespace hopvec::kernels
