#pragma once

#include <mutex>
#include <optional>

#include "host/runtime/context_access.hpp"

namespace hopvec {

/// A part of something shared and immutable, which the first thread to need it makes.
template <typename T>
class Lazy {
 public:
  /// Another context may read the part at once, so a stream that only this one has is waited for.
  /// A caller who lends its streams, or is `trusted`, orders them itself.
  template <typename Make>
  const T& get(Context& context, bool trusted, const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!part_) {
      part_.emplace(make());
      if (!trusted && !backend_of(context).options().stream) context.synchronize();
    }
    return *part_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> part_;
};

}  // namespace hopvec
