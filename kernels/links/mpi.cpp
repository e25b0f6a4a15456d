// No status is checked here, because MPI's default handler ends the job on any error.
#include <mpi.h>

#include <algorithm>

#include "kernels/links/link.hpp"

namespace hopvec::kernels {
namespace {

/// MPI counts in int, and copies a message that it replaces in place.
template <typename Action>
void in_messages(std::int64_t count, const Action& action) {
  constexpr std::int64_t kLongest = std::int64_t{1} << 22;
  for (std::int64_t first = 0; first < count; first += kLongest) {
    action(first, static_cast<int>(std::min(kLongest, count - first)));
  }
}

class MpiLink final : public HostLink {
 public:
  MpiLink() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place_.local_rank);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] Place place() const override { return place_; }

  void sum(float* values, std::int64_t count) override {
    in_messages(count, [&](std::int64_t first, int size) {
      MPI_Allreduce(MPI_IN_PLACE, values + first, size, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    });
  }

  void pass_on(const float* sent, float* received, std::int64_t count) override {
    const int previous = (place_.rank + place_.ranks - 1) % place_.ranks;
    const int next = (place_.rank + 1) % place_.ranks;
    in_messages(count, [&](std::int64_t first, int size) {
      if (sent == received) {
        MPI_Sendrecv_replace(received + first, size, MPI_FLOAT, previous, 0, next, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      } else {
        MPI_Sendrecv(sent + first, size, MPI_FLOAT, previous, 0, received + first, size, MPI_FLOAT,
                     next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    });
  }

  void share(const void* own, void* all, int bytes) override {
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
  }

  void send_to_first(int rank, float* values, std::int64_t count) override {
    in_messages(count, [&](std::int64_t first, int size) {
      if (place_.rank == 0) {
        MPI_Recv(values + first, size, MPI_FLOAT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      } else {
        MPI_Send(values + first, size, MPI_FLOAT, 0, 0, MPI_COMM_WORLD);
      }
    });
  }

  void finish() override { MPI_Finalize(); }

 private:
  Place place_;
};

}  // namespace
}  // namespace hopvec::kernels

hopvec::kernels::HostLink* hopvec_make_mpi_link() {
  return new hopvec::kernels::MpiLink;
}
