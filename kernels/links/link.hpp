// What the MPI and NCCL libraries export. They are loaded on demand, so a single process needs
// neither. Every process of a job must make the same calls in the same order. Whatever waits throws
// Error, with the cause, once any process has failed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace hopvec::kernels {

template <typename Byte>
struct Message {
  int peer;
  Byte* data;
  std::int64_t bytes;
};
using Sent = Message<const std::byte>;
using Received = Message<std::byte>;

/// Joins the memory of one device in each process. A transfer follows what is queued on `stream`,
/// and runs beside whatever the caller does until wait().
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// `sums` receives each value's sum over the processes, and may be `own`.
  virtual void start_sum(const float* own, float* sums, std::int64_t count, void* stream) = 0;
  /// Two processes list their messages to each other in one order.
  virtual void start_exchange(std::span<const Sent> sent, std::span<const Received> received,
                              void* stream) = 0;
  virtual void wait() = 0;
  /// Gives up what transfers it can. Nothing can be started afterwards.
  virtual void fail(std::string_view cause) noexcept = 0;
};

struct Place {
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;  ///< Among the processes of one machine, like the next.
  int local_ranks = 1;
  int machine = 0;  ///< The first rank on it.
};

/// Joins host memory, and tells each process of the others' failures.
class HostLink : public Link {
 public:
  [[nodiscard]] virtual Place place() const = 0;
  /// `all` receives `bytes` from each rank, in their order. It is complete on return, as is the
  /// next.
  virtual void share(const void* own, void* all, int bytes) = 0;
  /// From the first rank.
  virtual void broadcast(void* data, int bytes) = 0;
  [[nodiscard]] virtual bool has_transfers() = 0;
  /// Throws if a process has failed.
  virtual void check() = 0;

  /// Between these two, which nest, a process that falls silent has failed.
  virtual void begin_watch() = 0;
  virtual void end_watch() = 0;

  // Only for a link that started MPI.
  virtual void finish() = 0;
  [[noreturn]] virtual void abort(int status) = 0;
};

/// Says why the process is about to end. Any thread may call it.
using LastWords = std::function<void(const std::string& cause)>;

}  // namespace hopvec::kernels

// The caller owns the results.
extern "C" {
/// Starts MPI, and watches until finish(). Another process's failure ends this one.
__attribute__((visibility("default"))) hopvec::kernels::HostLink* hopvec_start_mpi(
    const hopvec::kernels::LastWords& last_words);
/// For the Fortran handle of the caller's communicator.
__attribute__((visibility("default"))) hopvec::kernels::HostLink* hopvec_make_mpi_link(
    int communicator);
__attribute__((visibility("default"))) hopvec::kernels::Link* hopvec_make_nccl_link(
    hopvec::kernels::HostLink& host, int device);
}
