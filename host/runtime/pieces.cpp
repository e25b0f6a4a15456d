#include "host/runtime/pieces.hpp"

#include <omp.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <limits>
#include <map>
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
    if (interruption_.pending()) piece_ = -1;  // Or others would wait for this piece.
    if (piece >= piece_) return;
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (piece > piece_) return;
      piece_ = piece;
      failure_ = std::current_exception();
    }
  }

  [[nodiscard]] bool happened() const { return piece_ != kNone; }
  void rethrow() const {
    interruption_.check();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

  kernels::Interruption interruption_;
  std::mutex mutex_;
  std::atomic<std::int64_t> piece_ = kNone;
  std::exception_ptr failure_;
};

}  // namespace

void for_each_piece(std::int64_t count, std::int64_t length,
                    const std::function<void(std::int64_t, std::int64_t)>& work, int threads) {
  if (threads == 0) threads = omp_get_max_threads();
  EarliestFailure failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > length)
  for (std::int64_t first = 0; first < count; first += length) {
    failure.attempt(first, [&] { work(first, std::min(first + length, count)); });
  }
  failure.rethrow();
}

void for_each_piece_in_order(
    std::int64_t count, std::int64_t length,
    const std::function<std::function<void()>(std::int64_t, std::int64_t)>& prepare) {
  EarliestFailure failure;
  // OpenMP's own `ordered` would idle every thread whenever one write or one core is slow.
  constexpr std::int64_t kMostAhead = 64;
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<std::int64_t, std::function<void()>> ready;
  std::int64_t turn = 0;
#pragma omp parallel for schedule(monotonic : dynamic) if (count > length)
  for (std::int64_t first = 0; first < count; first += length) {
    std::unique_lock lock(mutex, std::defer_lock);
    failure.attempt(first, [&] {
      std::function<void()> finish = prepare(first, std::min(first + length, count));
      lock.lock();
      ready.emplace(first, std::move(finish));
    });
    if (!lock) lock.lock();
    while (auto step = ready.extract(turn)) {
      lock.unlock();
      failure.attempt(step.key(), step.mapped());
      lock.lock();
      turn += length;
      advanced.notify_all();
    }
    if (failure.happened()) advanced.notify_all();
    advanced.wait(lock, [&] { return first < turn + kMostAhead * length || failure.happened(); });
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
