#include "kernels/cpu/interruption.hpp"

#include <omp.h>

#include <utility>

namespace hopvec::kernels {
namespace {

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

Interruptible::~Interruptible() {
  innermost = outer_;
}

bool Interruptible::poll() noexcept {
  if (interrupted_ || std::this_thread::get_id() != thread_) return interrupted_;
  try {
    check_();
  } catch (...) {
    reason_ = std::current_exception();
    interrupted_ = true;
  }
  return interrupted_;
}

Interruption::Interruption()
    : scope_(innermost != nullptr && omp_get_level() == 0 ? innermost : nullptr) {}

}  // namespace hopvec::kernels
