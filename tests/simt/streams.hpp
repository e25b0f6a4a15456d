// A stream runs its work only when something waits for it, so a missing wait gives a wrong result.
#pragma once

#include <cuda_runtime.h>

#include <functional>

namespace hopvec::simt {

using Work = std::function<void()>;

int current_device();
int device_of(cudaStream_t stream);

/// Keeps a failure for cudaGetLastError.
cudaError_t note(cudaError_t status);

/// Queues or records work, after checking the stream against the current device.
cudaError_t submit(cudaStream_t stream, Work work);

/// For a call that CUDA does not allow during a capture, which it then spoils.
cudaError_t refuse_in_capture();

void finish_device(int device);

/// Runs the stream's work only until some of it sets `done`.
void run_until(cudaStream_t stream, const bool& done);

/// Whether any of the device's streams has queued work that has not started.
bool has_waiting_work(int device);

}  // namespace hopvec::simt
