#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/scalar.hpp"

namespace hopvec::kernels {

/// Cuts a back end's scratch into aligned arrays: add each, ask the back end for bytes(), and then
/// find each array in what it returns.
class ScratchLayout {
 public:
  template <typename T>
  struct Array {
    std::size_t offset;
    [[nodiscard]] T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
  };

  template <typename T>
  Array<T> add(std::int64_t count) {
    constexpr std::int64_t kAlignment = 256;
    const Array<T> array{bytes_};
    bytes_ += round_up(count * static_cast<std::int64_t>(sizeof(T)), kAlignment);
    return array;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace hopvec::kernels
