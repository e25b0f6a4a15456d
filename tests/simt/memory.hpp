// Each device's memory is a range of addresses that is mapped only while that device works.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace hopvec::simt {

inline constexpr int kMostDevices = 2;
inline constexpr std::size_t kAddressesPerDevice = std::size_t{64} << 30;
inline constexpr std::size_t kSharedAddresses = std::size_t{1} << 20;
/// Fills fresh memory. A huge float and index, where ReLU's fmaxf would swallow a NaN.
inline constexpr std::byte kPoison{0x5F};

inline bool contains(std::span<const std::byte> range, const void* address, std::size_t bytes) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(range.data());
  return offset < range.size() && bytes <= range.size() - offset;
}

/// Zeroed addresses that take memory only once they are touched.
std::span<std::byte> reserve_addresses(std::size_t bytes);

/// Of all the devices, one after another.
std::span<std::byte> global_addresses();
std::optional<int> device_holding(const void* address);

/// Null if the machine's cap does not allow it.
void* allocate(int device, std::size_t bytes);
std::size_t allocated_bytes(int device);
void release(void* memory);
/// Fails unless the bytes lie in one live allocation of the device.
void require_allocated(int device, const void* address, std::size_t bytes);

/// Lets the running code touch one device's memory.
class DeviceAtWork {
 public:
  explicit DeviceAtWork(int device);
  DeviceAtWork(const DeviceAtWork&) = delete;
  DeviceAtWork& operator=(const DeviceAtWork&) = delete;
  ~DeviceAtWork();

 private:
  int device_;
};

/// The running block's shared memory.
std::span<std::byte> block_memory();
void resize_block_memory(std::size_t bytes);

}  // namespace hopvec::simt
