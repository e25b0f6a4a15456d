#include "kernels/cpu/backend.hpp"

#include <hwy/targets.h>
#include <omp.h>

namespace hopvec::kernels {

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
