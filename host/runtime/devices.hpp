// Finds the GPUs of a machine. Only the one that is chosen gets a context, which takes about 0.5 GB
// and which a GPU in exclusive mode gives to one process.
#pragma once

#include <functional>

#include "hopvec/context.hpp"

namespace hopvec {

/// Those that this process sees. Throws Error, with the reason, if there is none.
int count_gpus();

/// The first for which `open` does not throw Error, or else the CPU and the first reason.
DeviceChoice first_gpu_that_opens(const std::function<void(Device)>& open);

/// Makes a GPU this thread's current one. Each operation ends by going back to that, and CUDA opens
/// a context on whichever is made current.
void select_device(Device device);

}  // namespace hopvec
