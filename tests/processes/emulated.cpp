// Each rank has an emulated machine of its own, and takes the device that is not current.
#include "host/runtime/context_access.hpp"
#include "kernels/cuda/plugin.hpp"
#include "tests/processes/ranks.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {

constexpr Device kDevice{DeviceKind::Cuda, 1};

Context rank_context(ContextOptions options) {
  options.device = kDevice;
  return ContextAccess::wrap(std::shared_ptr<kernels::Backend>(hopvec_make_cuda_backend(options)));
}

void link_devices(Job& job) {
  job.link_devices(kDevice, hopvec_make_nccl_link);
}

using Nccl = Ranks;

TEST_F(Nccl, AFaultThatOnlyOneRankSeesEndsTheWaitOfAll) {
  Context context = rank_context(kOptions);
  Trainer trainer = shared_trainer(context, small_deepwalk(4, {3, 4, 1}), communities());
  simt::machine().finishes_queried_work = false;
  simt::machine().network_fails = job->rank() == 1;
  EXPECT_TRUE(
      fails_with("NCCL could not finish a transfer: a peer is gone", [&] { trainer.fit(); }));
  simt::machine() = {};
}

}  // namespace hopvec::test
