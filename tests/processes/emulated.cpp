// Each rank has an emulated machine of its own, and takes the device that is not current.
#include "host/runtime/context_access.hpp"
#include "kernels/cuda/plugin.hpp"
#include "tests/processes/ranks.hpp"

namespace hopvec::test {

constexpr Device kDevice{DeviceKind::Cuda, 1};

Context rank_context(ContextOptions options) {
  options.device = kDevice;
  return ContextAccess::wrap(std::shared_ptr<kernels::Backend>(hopvec_make_cuda_backend(options)));
}

void link_devices(Job& job) {
  job.link_gpus(hopvec_make_nccl_link, kDevice.index);
}

}  // namespace hopvec::test
