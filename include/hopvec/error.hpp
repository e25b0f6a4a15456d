#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "hopvec/export.h"

namespace hopvec {

/// Base of everything hopvec throws. The message names the argument, or the file and line.
class HOPVEC_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An allocation did not fit the device or the context's limit. The context stays usable.
class HOPVEC_API OutOfMemory : public Error {
 public:
  OutOfMemory(const std::string& message, std::size_t bytes_needed)
      : Error(message), bytes_needed_(bytes_needed) {}

  [[nodiscard]] std::size_t bytes_needed() const { return bytes_needed_; }

 private:
  std::size_t bytes_needed_;
};

}  // namespace hopvec
