// Replays a step as a CUDA graph, which takes one launch however many kernels the step has.
#include <exception>
#include <optional>
#include <utility>

#include "kernels/cuda/backend.hpp"

namespace hopvec::kernels {

using cuda::check;

/// The first call runs the step, so that scratch grows and cuBLAS starts outside the capture. The
/// second records it. Both happen again after scratch has moved or a tuning choice has changed.
class CudaBackend::Replay {
 public:
  Replay(CudaBackend& backend, std::function<void()> step)
      : backend_(backend), step_(std::move(step)) {}

  void run() {
    const cuda::DeviceScope scope(backend_.device_);
    if (backend_.is_recording()) return step_();
    if (generation_ != backend_.generation_) {
      graph_.reset();
      step_();
      generation_ = backend_.generation_;
      return;
    }
    if (!graph_) record();
    check(cudaGraphLaunch(graph_.get(), backend_.stream_), "replay a step");
  }

 private:
  // On a stream of its own: the legacy one cannot record, and another thread may be giving memory
  // back to a pool on the context's.
  void record() {
    const cuda::Owned<cudaStream_t> own = cuda::new_stream();
    cudaStream_t recorder = own.get();
    check(cudaStreamBeginCapture(recorder, cudaStreamCaptureModeThreadLocal), "record a step");
    cudaStream_t stream = std::exchange(backend_.stream_, recorder);
    std::exception_ptr failure;
    try {
      step_();
    } catch (...) {
      failure = std::current_exception();
    }
    backend_.stream_ = stream;

    cudaGraph_t recorded = nullptr;
    const cudaError_t status = cudaStreamEndCapture(recorder, &recorded);
    const cuda::Owned<cudaGraph_t> owner(recorded);
    if (failure) {
      cudaGetLastError();
      std::rethrow_exception(failure);
    }
    check(status, "record a step");
    cudaGraphExec_t graph = nullptr;
    check(cudaGraphInstantiate(&graph, recorded, 0), "prepare a recorded step");
    graph_.reset(graph);
  }

  CudaBackend& backend_;
  std::function<void()> step_;
  std::optional<std::uint64_t> generation_;
  cuda::Owned<cudaGraphExec_t> graph_;
};

bool CudaBackend::is_recording() const {
  const cuda::DeviceScope scope(device_);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_, &status), "query the stream");
  return status != cudaStreamCaptureStatusNone;
}

std::function<void()> CudaBackend::replayable(std::function<void()> step) {
  return [replay = std::make_shared<Replay>(*this, std::move(step))] { replay->run(); };
}

}  // namespace hopvec::kernels
