#pragma once

#include <cstddef>

#include "kernels/backend.hpp"

namespace hopvec::kernels {

/// Memory for one piece of planning. Work that repeats and is small takes one of the back end's
/// blocks, and so allocates nothing. Other work has its own, as those keep their size for good.
class WorkSpace {
 public:
  using Block = std::byte* (Backend::*)(std::size_t);

  WorkSpace(Backend& backend, Block block, std::size_t bytes, bool repeats)
      : backend_(backend), own_bytes_(repeats && bytes <= kMostKept ? 0 : bytes) {
    data_ = own_bytes_ == 0 ? (backend.*block)(bytes)
                            : static_cast<std::byte*>(backend.allocate(bytes));
  }
  WorkSpace(const WorkSpace&) = delete;
  WorkSpace& operator=(const WorkSpace&) = delete;
  ~WorkSpace() {
    if (own_bytes_ != 0) backend_.release(data_, own_bytes_);
  }

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  static constexpr std::size_t kMostKept = std::size_t{64} << 20;

  Backend& backend_;
  std::size_t own_bytes_;
  std::byte* data_;
};

}  // namespace hopvec::kernels
