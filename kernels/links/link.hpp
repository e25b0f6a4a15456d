// What the MPI and NCCL libraries export. They are loaded on demand, so a single process needs
// neither. Every process of a job must make the same calls in the same order, and each call is
// complete on return.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hopvec::kernels {

/// Joins the memory of one device in each process.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Replaces each value by its sum over the processes.
  virtual void sum(float* values, std::int64_t count) = 0;
  /// Sends to the previous rank and receives from the next, in a ring.
  virtual void pass_on(const float* sent, float* received, std::int64_t count) = 0;
};

struct Place {
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;  ///< Among the processes of one machine.
};

/// Joins host memory, and can pass it on in place.
class HostLink : public Link {
 public:
  [[nodiscard]] virtual Place place() const = 0;
  /// `all` receives `bytes` from each rank, in their order.
  virtual void share(const void* own, void* all, int bytes) = 0;
  /// Copies the values of `rank` over those of rank 0. Only those two take part.
  virtual void send_to_first(int rank, float* values, std::int64_t count) = 0;
  /// A process that exits without this ends the whole job as a failure.
  virtual void finish() = 0;
};

}  // namespace hopvec::kernels

// The caller owns the results.
extern "C" {
__attribute__((visibility("default"))) hopvec::kernels::HostLink* hopvec_make_mpi_link();
__attribute__((visibility("default"))) hopvec::kernels::Link* hopvec_make_nccl_link(
    hopvec::kernels::HostLink& host, int device);
}
