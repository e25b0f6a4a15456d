// NCCL works on a stream of its own, so the caller must first wait for whatever wrote the values.
#include <nccl.h>

#include <vector>

#include "kernels/cuda/runtime.hpp"
#include "kernels/links/link.hpp"

namespace hopvec::kernels {
namespace {

void check_nccl(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  throw Error(std::string("NCCL could not ") + action + ": " + ncclGetErrorString(status));
}

class NcclLink final : public Link {
 public:
  NcclLink(HostLink& host, int device) : place_(host.place()), device_(device) {
    const cuda::DeviceScope scope(device_);
    ncclUniqueId own{};
    if (place_.rank == 0) check_nccl(ncclGetUniqueId(&own), "name the job");
    std::vector<ncclUniqueId> ids(place_.ranks);
    host.share(&own, ids.data(), sizeof own);
    cudaStream_t stream = nullptr;
    cuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);
    check_nccl(ncclCommInitRank(&communicator_, place_.ranks, ids[0], place_.rank),
               "join the GPUs, of which each process needs its own");
  }

  ~NcclLink() override {
    const cuda::DeviceScope scope(device_, std::nothrow);
    ncclCommDestroy(communicator_);
    stream_.reset();
  }

  void sum(float* values, std::int64_t count) override {
    const cuda::DeviceScope scope(device_);
    check_nccl(
        ncclAllReduce(values, values, count, ncclFloat, ncclSum, communicator_, stream_.get()),
        "add up the gradients");
    wait();
  }

  void pass_on(const float* sent, float* received, std::int64_t count) override {
    const cuda::DeviceScope scope(device_);
    const int previous = (place_.rank + place_.ranks - 1) % place_.ranks;
    const int next = (place_.rank + 1) % place_.ranks;
    check_nccl(ncclGroupStart(), "start an exchange");
    check_nccl(ncclSend(sent, count, ncclFloat, previous, communicator_, stream_.get()), "send");
    check_nccl(ncclRecv(received, count, ncclFloat, next, communicator_, stream_.get()), "receive");
    check_nccl(ncclGroupEnd(), "exchange");
    wait();
  }

 private:
  void wait() { cuda::check(cudaStreamSynchronize(stream_.get()), "finish NCCL's work"); }

  Place place_;
  int device_;
  cuda::Owned<cudaStream_t> stream_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace
}  // namespace hopvec::kernels

hopvec::kernels::Link* hopvec_make_nccl_link(hopvec::kernels::HostLink& host, int device) {
  return new hopvec::kernels::NcclLink(host, device);
}
