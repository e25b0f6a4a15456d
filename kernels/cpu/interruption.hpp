// Abandoning long work part-way, as Python does on Ctrl-C. What the work was writing is left
// undefined.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

namespace hopvec::kernels {

/// While it lives, the work that this thread starts calls `check` often, and only on this thread.
/// What `check` throws ends that work and reaches its caller.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> check);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend class Interruption;
  bool poll() noexcept;

  std::function<void()> check_;
  Interruptible* outer_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> interrupted_ = false;
  std::exception_ptr reason_;
};

/// The work's side. An exception must not leave a parallel region, so make one before the region,
/// skip what remains once it is pending(), and call check() afterwards. One that is made inside a
/// region is never pending.
class Interruption {
 public:
  Interruption();

  /// For any thread of the region.
  [[nodiscard]] bool pending() const noexcept { return scope_ != nullptr && scope_->poll(); }
  /// Throws if it is pending.
  void check() const {
    if (pending()) std::rethrow_exception(scope_->reason_);
  }

 private:
  Interruptible* scope_;
};

}  // namespace hopvec::kernels
