#include "host/analysis/minimize.hpp"

#include <lbfgs.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <memory>
#include <new>

namespace hopvec::analysis {

std::vector<double> minimize(const Objective& objective, const std::vector<double>& point) {
  // An exception must not pass through the library. An infinite value fails its line search, which
  // leaves the last good point.
  std::exception_ptr failure;
  auto guarded = [&](const double* at, double* gradient) {
    try {
      const double value = failure ? NAN : objective({at, point.size()}, {gradient, point.size()});
      if (!std::isnan(value)) return value;
    } catch (...) {
      failure = std::current_exception();
    }
    return HUGE_VAL;
  };
  const auto evaluate = [](void* call, const double* at, double* gradient, int, double) {
    return (*static_cast<decltype(guarded)*>(call))(at, gradient);
  };
  lbfgs_parameter_t options;
  lbfgs_parameter_init(&options);
  options.m = 10;  // More steps in memory cost more than the evaluations that they save.
  options.max_iterations = 1000;
  options.linesearch = LBFGS_LINESEARCH_BACKTRACKING_ARMIJO;
  options.epsilon = 0;  // Stop by the value's fall, and not by the gradient.
  options.past = 3;
  options.delta = 1e-5;
  const int size = static_cast<int>(point.size());
  // Some builds of the library need their own alignment and padding.
  const std::unique_ptr<double, void (*)(double*)> moving(lbfgs_malloc(size), lbfgs_free);
  if (!moving) throw std::bad_alloc();
  std::ranges::copy(point, moving.get());
  const int status = lbfgs(size, moving.get(), nullptr, evaluate, nullptr, &guarded, &options);
  if (failure) std::rethrow_exception(failure);
  if (status == LBFGSERR_OUTOFMEMORY) throw std::bad_alloc();
  return {moving.get(), moving.get() + size};
}

}  // namespace hopvec::analysis
