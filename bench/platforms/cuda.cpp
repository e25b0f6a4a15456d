// Times with events, from a cold L2. hopvec and the baselines share one stream.
#include <cuda_runtime.h>

#include "bench/platforms/cusparse.hpp"
#include "bench/platforms/plain_walk.hpp"
#include "bench/platforms/platform.hpp"
#include "kernels/cuda/runtime.hpp"

namespace hopvec::bench {
namespace {

using kernels::cuda::check;

/// Several times any card's L2. Writing it also takes long enough for the host to queue the timed
/// launch behind it, so that the launch's latency is left out.
constexpr std::size_t kFlushBytes = std::size_t{256} << 20;

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(int device) : device_(device) {
    check(cudaSetDevice(device), "select the device");
    check(cudaStreamCreate(&stream_), "create a stream");
    check(cudaEventCreate(&start_), "create an event");
    check(cudaEventCreate(&stop_), "create an event");
    check(cudaMalloc(&flush_, kFlushBytes), "allocate the memory that flushes L2");
  }
  CudaPlatform(const CudaPlatform&) = delete;
  CudaPlatform& operator=(const CudaPlatform&) = delete;
  ~CudaPlatform() override {
    cudaFree(flush_);
    cudaEventDestroy(stop_);
    cudaEventDestroy(start_);
    cudaStreamDestroy(stream_);
  }

  Context context(ContextOptions options) override {
    options.device = {DeviceKind::Cuda, device_};
    options.stream = stream_;
    return Context(options);
  }

  double seconds(const Run& run) override {
    check(cudaMemsetAsync(flush_, 1, kFlushBytes, stream_), "flush L2");
    check(cudaEventRecord(start_, stream_), "record an event");
    run();
    check(cudaEventRecord(stop_, stream_), "record an event");
    check(cudaEventSynchronize(stop_), "finish the timed work");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_), "read the events");
    return milliseconds * 1e-3;
  }

  void copy(Span<const float> from, Span<float> to) override {
    check(cudaMemcpyAsync(to.data, from.data, from.size * sizeof(float), cudaMemcpyDeviceToDevice,
                          stream_),
          "copy");
  }

  std::vector<Algorithm<SparseProduct>> sparse_products(CsrView matrix) override {
    return cusparse_products(matrix, stream_);
  }
  Algorithm<SampledProduct> sampled_product() override { return cusparse_sampled_product(stream_); }
  void plain_walks(const PlainWalkArgs& args) override { launch_plain_walks(args, stream_); }

 private:
  int device_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  void* flush_ = nullptr;
};

}  // namespace

std::unique_ptr<Platform> cuda_platform(int device) {
  return std::make_unique<CudaPlatform>(device);
}

}  // namespace hopvec::bench
