#pragma once

#include <nanobind/nanobind.h>

#include <chrono>

#include "kernels/cpu/interruption.hpp"

namespace hopvec::python {

/// While it lives, the library runs Python's signal handlers, and stops with what they raise. It
/// takes the interpreter's lock only now and then.
class StopsOnCtrlC {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  kernels::Interruptible scope_{[next = Clock::now() + kInterval]() mutable {
    if (Clock::now() < next) return;
    const nanobind::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    next = Clock::now() + kInterval;
  }};
};

}  // namespace hopvec::python
