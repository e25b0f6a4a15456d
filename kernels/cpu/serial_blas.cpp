#include "kernels/cpu/serial_blas.hpp"

#include <cblas.h>
#include <pthread.h>

#include <mutex>

namespace hopvec::kernels {
namespace {

std::mutex mutex;
int holders = 0;
int earlier_threads = 1;  // The program around us may use OpenBLAS too.

// A child must not inherit the mutex from a thread that it does not have.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

SerialBlas::SerialBlas() {
  if (openblas_get_parallel() != OPENBLAS_THREAD) return;
  const std::scoped_lock lock(mutex);
  if (holders++ > 0) return;
  earlier_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  if (openblas_get_parallel() != OPENBLAS_THREAD) return;
  const std::scoped_lock lock(mutex);
  if (--holders == 0) openblas_set_num_threads(earlier_threads);
}

}  // namespace hopvec::kernels
