// Takes the place of NCCL on the emulated machine. Like NCCL, it takes only device memory, and does
// its work in the order of the stream that it is given.
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/streams.hpp"

struct ncclComm {
  int device = 0;
};

namespace {

namespace simt = hopvec::simt;

constexpr std::string_view kJobName = "the job's name";
bool in_group = false;
cudaStream_t group_stream = nullptr;
std::vector<MPI_Request> requests;

void check_values(const void* values, std::size_t count, ncclDataType_t type, ncclComm_t comm) {
  if (type != ncclFloat) simt::fail("only floats are emulated");
  if (comm->device != simt::current_device()) simt::fail("the communicator is another device's");
  simt::require_allocated(comm->device, values, count * sizeof(float));
}

ncclResult_t queue(cudaStream_t stream, simt::Work work) {
  return simt::submit(stream, std::move(work)) == cudaSuccess ? ncclSuccess
                                                              : ncclUnhandledCudaError;
}

template <typename Start, typename Pointer>
ncclResult_t queue_message(Start start, Pointer values, std::size_t count, int peer,
                           cudaStream_t stream) {
  if (!in_group) simt::fail("a ring of sends outside a group would wait for ever");
  group_stream = stream;
  return queue(stream, [=] {
    start(values, static_cast<int>(count), MPI_FLOAT, peer, 1, MPI_COMM_WORLD,
          &requests.emplace_back());
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* ncclGetErrorString(ncclResult_t /*status*/) {
  return "the emulated call failed";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  std::ranges::copy(kJobName, id->internal);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  int size = 0;
  int own = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  if (ranks != size || rank != own || id.internal != kJobName) return ncclInvalidArgument;
  *comm = new ncclComm{simt::current_device()};
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sent, void* received, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
  if (operation != ncclSum || sent != received) simt::fail("only a sum in place is emulated");
  check_values(received, count, type, comm);
  return queue(stream, [=] {
    MPI_Allreduce(MPI_IN_PLACE, received, static_cast<int>(count), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  });
}

ncclResult_t ncclGroupStart() {
  in_group = true;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* values, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  check_values(values, count, type, comm);
  return queue_message(MPI_Isend, values, count, peer, stream);
}

ncclResult_t ncclRecv(void* values, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  check_values(values, count, type, comm);
  return queue_message(MPI_Irecv, values, count, peer, stream);
}

ncclResult_t ncclGroupEnd() {
  in_group = false;
  return queue(group_stream, [] {
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    requests.clear();
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
