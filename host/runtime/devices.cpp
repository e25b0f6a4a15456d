#include "host/runtime/devices.hpp"

#include "host/runtime/cuda_plugin.hpp"

namespace hopvec {

int count_gpus() {
  return load_cuda_plugin<decltype(hopvec_count_cuda_devices)>("hopvec_count_cuda_devices")();
}

DeviceChoice first_gpu_that_opens(const std::function<void(Device)>& open) {
  std::string reason;
  for (int index = 0, count = 1; index < count; ++index) {
    try {
      count = count_gpus();
      open({DeviceKind::Cuda, index});
      return {{DeviceKind::Cuda, index}, ""};
    } catch (const Error& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  return {{}, reason};
}

void select_device(Device device) {
  if (device.kind == DeviceKind::Cpu) return;
  load_cuda_plugin<decltype(hopvec_select_cuda_device)>("hopvec_select_cuda_device")(device.index);
}

}  // namespace hopvec
