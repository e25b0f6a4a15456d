#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <span>

namespace hopvec::simt {

/// A stack that can be left and resumed. None is ever destroyed.
class Fibre {
 public:
  /// The stack that the program started on.
  static Fibre& host();
  static Fibre& running() { return *current; }
  /// `body` starts on the first resume, and never returns.
  static Fibre& create(void (*body)());

  /// Suspends the running fibre until another resumes it.
  void resume();
  [[nodiscard]] std::span<const std::byte> stack() const { return stack_; }

 private:
  static void arrive_from(boost::context::fiber&& suspended);

  static Fibre* current;
  static Fibre* previous;
  boost::context::fiber context_;
  std::span<std::byte> stack_;
};

}  // namespace hopvec::simt
