// Loops on the host, on as many threads as a context allows.
#pragma once

#include <omp.h>

#include <cstdint>

#include "host/runtime/context_access.hpp"

namespace hopvec {

inline int host_threads(const Context& context) {
  const int threads = backend_of(context).options().threads;
  return threads > 0 ? threads : omp_get_max_threads();
}

/// Calls body(row), which must not throw, once for each row.
template <typename Body>
void for_each_host_row(int threads, std::int64_t rows, const Body& body) {
#pragma omp parallel for schedule(static) num_threads(threads) if (threads > 1)
  for (std::int64_t row = 0; row < rows; ++row) body(row);
}

}  // namespace hopvec
