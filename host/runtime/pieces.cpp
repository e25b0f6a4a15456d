#include "host/runtime/pieces.hpp"

#include <atomic>
#include <exception>
#include <limits>
#include <mutex>

#include "kernels/cpu/interruption.hpp"

namespace hopvec {
namespace {

/// An exception must not leave a thread.
class EarliestFailure {
 public:
  /// Does nothing if this piece or an earlier one has failed, or after an interruption.
  template <typename Work>
  void attempt(std::int64_t piece, const Work& work) {
    if (piece >= piece_ || interruption_.pending()) return;
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (piece > piece_) return;
      piece_ = piece;
      failure_ = std::current_exception();
    }
  }

  void rethrow() const {
    interruption_.check();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  kernels::Interruption interruption_;
  std::mutex mutex_;
  std::atomic<std::int64_t> piece_ = std::numeric_limits<std::int64_t>::max();
  std::exception_ptr failure_;
};

}  // namespace

void for_each_piece(std::int64_t count, std::int64_t length,
                    const std::function<void(std::int64_t, std::int64_t)>& work) {
  EarliestFailure failure;
#pragma omp parallel for schedule(dynamic) if (count > length)
  for (std::int64_t first = 0; first < count; first += length) {
    failure.attempt(first, [&] { work(first, std::min(first + length, count)); });
  }
  failure.rethrow();
}

void for_each_piece_in_order(
    std::int64_t count, std::int64_t length,
    const std::function<std::function<void()>(std::int64_t, std::int64_t)>& prepare) {
  EarliestFailure failure;
#pragma omp parallel for ordered schedule(dynamic) if (count > length)
  for (std::int64_t first = 0; first < count; first += length) {
    std::function<void()> finish;
    failure.attempt(first, [&] { finish = prepare(first, std::min(first + length, count)); });
#pragma omp ordered
    failure.attempt(first, finish);
  }
  failure.rethrow();
}

void touch_pages(void* unused, std::size_t bytes) {
  constexpr std::int64_t kPage = 4096;
  constexpr std::int64_t kPieceBytes = 4 << 20;
  for_each_piece(static_cast<std::int64_t>(bytes), kPieceBytes,
                 [=](std::int64_t first, std::int64_t last) {
                   for (; first < last; first += kPage) static_cast<char*>(unused)[first] = 0;
                 });
}

}  // namespace hopvec
