#pragma once

#include <memory>
#include <utility>

#include "hopvec/context.hpp"
#include "kernels/backend.hpp"

namespace hopvec {

/// The library's own way into a context.
struct ContextAccess {
  static Context wrap(std::shared_ptr<kernels::Backend> backend) {
    return Context(std::move(backend));
  }
  static const std::shared_ptr<kernels::Backend>& backend(const Context& context) {
    return context.backend_;
  }
};

inline kernels::Backend& backend_of(const Context& context) {
  return *ContextAccess::backend(context);
}

/// Names the work queued during its lifetime on a profiler's time line.
class ProfileRange {
 public:
  ProfileRange(const Context& context, const char* name) : backend_(backend_of(context)) {
    backend_.begin_range(name);
  }
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange() { backend_.end_range(); }

 private:
  kernels::Backend& backend_;
};

}  // namespace hopvec
