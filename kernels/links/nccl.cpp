// NCCL works on a stream of its own, and only the host waits for that. So a transfer that never
// ends holds up no other stream, and the wait can look for its cause.
#include <nccl.h>

#include <memory>
#include <utility>
#include <vector>

#include "kernels/cuda/runtime.hpp"
#include "kernels/links/link.hpp"

namespace hopvec::kernels {
namespace {

/// Its blocks go first, or they would wait for the kernel that they are meant to overlap.
cuda::Owned<cudaStream_t> urgent_stream() {
  int least = 0;
  int greatest = 0;
  cuda::check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
  cudaStream_t stream = nullptr;
  cuda::check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest),
              "create a stream");
  return cuda::Owned<cudaStream_t>(stream);
}

class NcclLink final : public Link {
 public:
  NcclLink(HostLink& host, int device) : host_(host), device_(device) {
    const cuda::DeviceScope scope(device_);
    const Place place = host.place();
    ncclUniqueId id{};
    if (place.rank == 0) check_nccl(ncclGetUniqueId(&id), "name the job");
    host.broadcast(&id, sizeof id);
    stream_ = urgent_stream();
    cudaEvent_t event = nullptr;
    cuda::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    queued_.reset(event);
    check_nccl(ncclCommInitRank(&communicator_, place.ranks, id, place.rank),
               "join the GPUs, of which each process needs its own");
  }

  ~NcclLink() override {
    const cuda::DeviceScope scope(device_, std::nothrow);
    if (communicator_ != nullptr)
      busy_ ? ncclCommAbort(communicator_) : ncclCommDestroy(communicator_);
    stream_.reset();
    queued_.reset();
  }

  /// NCCL takes its buffers at the first transfer of each kind, and between each two ranks.
  void connect() {
    constexpr std::int64_t kFloats = 1 << 20;
    const cuda::DeviceScope scope(device_);
    const Place place = host_.place();
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, kFloats * sizeof(float)), "allocate memory");
    cuda::Owned<void*> owner(memory);
    cuda::check(cudaMemsetAsync(memory, 0, kFloats * sizeof(float), stream_.get()), "zero memory");
    const std::int64_t share = kFloats * sizeof(float) / place.ranks;
    auto* const bytes = static_cast<std::byte*>(memory);
    std::vector<Sent> sent;
    std::vector<Received> received;
    for (int peer = 0; peer < place.ranks; ++peer) {
      if (peer == place.rank) continue;
      sent.push_back({peer, bytes + place.rank * share, share});
      received.push_back({peer, bytes + peer * share, share});
    }
    try {
      for (const std::int64_t count : {std::int64_t{1}, kFloats}) {
        start_sum(static_cast<float*>(memory), static_cast<float*>(memory), count, stream_.get());
      }
      start_exchange(sent, received, stream_.get());
      wait();
    } catch (const Error& error) {
      fail(error.what());  // Freeing the memory would wait for the transfers.
      throw;
    }
  }

  void start_sum(const float* own, float* sums, std::int64_t count, void* stream) override {
    const cuda::DeviceScope scope(device_);
    follow(stream);
    check_nccl(ncclAllReduce(own, sums, count, ncclFloat, ncclSum, communicator_, stream_.get()),
               "start a sum");
  }

  void start_exchange(std::span<const Sent> sent, std::span<const Received> received,
                      void* stream) override {
    const cuda::DeviceScope scope(device_);
    follow(stream);
    check_nccl(ncclGroupStart(), "start an exchange");
    for (const auto& [peer, data, bytes] : sent) {
      check_nccl(ncclSend(data, bytes, ncclChar, peer, communicator_, stream_.get()), "send");
    }
    for (const auto& [peer, data, bytes] : received) {
      check_nccl(ncclRecv(data, bytes, ncclChar, peer, communicator_, stream_.get()), "receive");
    }
    check_nccl(ncclGroupEnd(), "start an exchange");
  }

  void wait() override {
    if (!busy_) return;
    const cuda::DeviceScope scope(device_);
    cudaError_t status = cudaSuccess;
    do {
      status = cudaStreamQuery(stream_.get());
      ncclResult_t fault = ncclSuccess;
      check_nccl(ncclCommGetAsyncError(communicator_, &fault), "report on a transfer");
      check_nccl(fault, "finish a transfer");
      if (status == cudaErrorNotReady) host_.check();
    } while (status == cudaErrorNotReady);
    cuda::check(status, "finish NCCL's work");
    busy_ = false;
  }

  void fail(std::string_view /*cause*/) noexcept override {
    const cuda::DeviceScope scope(device_, std::nothrow);
    if (communicator_ != nullptr) ncclCommAbort(std::exchange(communicator_, nullptr));
    busy_ = false;
  }

 private:
  void check_nccl(ncclResult_t status, const char* action) const {
    if (status == ncclSuccess) return;
    const std::string detail = ncclGetLastError(communicator_);
    throw Error(std::string("NCCL could not ") + action + ": " + ncclGetErrorString(status) +
                (detail.empty() ? "" : "; " + detail));
  }

  void follow(void* stream) {
    if (communicator_ == nullptr) host_.check();
    cuda::check(cudaEventRecord(queued_.get(), static_cast<cudaStream_t>(stream)),
                "mark the queued work");
    cuda::check(cudaStreamWaitEvent(stream_.get(), queued_.get(), 0), "order two streams");
    busy_ = true;
  }

  HostLink& host_;
  int device_;
  cuda::Owned<cudaStream_t> stream_;
  cuda::Owned<cudaEvent_t> queued_;
  ncclComm_t communicator_ = nullptr;
  bool busy_ = false;
};

}  // namespace
}  // namespace hopvec::kernels

hopvec::kernels::Link* hopvec_make_nccl_link(hopvec::kernels::HostLink& host, int device) {
  auto link = std::make_unique<hopvec::kernels::NcclLink>(host, device);
  link->connect();
  return link.release();
}
