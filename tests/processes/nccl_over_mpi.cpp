// Takes the place of NCCL on the emulated machine. Like NCCL, it takes only device memory, and does
// its work in the order of the stream that it is given.
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/simt.hpp"
#include "tests/simt/streams.hpp"

struct ncclComm {
  int device = 0;
  std::shared_ptr<bool> aborted = std::make_shared<bool>(false);  ///< Queued work outlives it.
};

namespace {

namespace simt = hopvec::simt;

constexpr std::string_view kJobName = "the job's name";
bool in_group = false;
ncclComm_t group_comm = nullptr;
cudaStream_t group_stream = nullptr;
std::vector<MPI_Request> requests;

void check_memory(const void* values, std::size_t bytes, ncclComm_t comm) {
  if (comm->device != simt::current_device()) simt::fail("the communicator is another device's");
  simt::require_allocated(comm->device, values, bytes);
}

ncclResult_t queue(ncclComm_t comm, cudaStream_t stream, simt::Work work) {
  const auto unless_aborted = [aborted = comm->aborted, work = std::move(work)] {
    if (!*aborted) work();
  };
  return simt::submit(stream, unless_aborted) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

template <typename Start, typename Pointer>
ncclResult_t queue_message(Start start, Pointer values, std::size_t count, ncclDataType_t type,
                           int peer, ncclComm_t comm, cudaStream_t stream) {
  if (type != ncclChar) simt::fail("only messages of bytes are emulated");
  if (!in_group) simt::fail("a ring of sends outside a group would wait for ever");
  check_memory(values, count, comm);
  group_comm = comm;
  group_stream = stream;
  return queue(comm, stream, [=] {
    start(values, static_cast<int>(count), MPI_BYTE, peer, 1, MPI_COMM_WORLD,
          &requests.emplace_back());
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* ncclGetErrorString(ncclResult_t status) {
  return status == ncclRemoteError ? "a peer is gone" : "the emulated call failed";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return "";
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* status) {
  *status = simt::machine().network_fails ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  *comm->aborted = true;
  return ncclCommDestroy(comm);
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
  if (operation != ncclSum || type != ncclFloat) simt::fail("only a sum of floats is emulated");
  check_memory(sent, count * sizeof(float), comm);
  check_memory(received, count * sizeof(float), comm);
  return queue(comm, stream, [=] {
    MPI_Allreduce(sent == received ? MPI_IN_PLACE : sent, received, static_cast<int>(count),
                  MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  });
}

ncclResult_t ncclGroupStart() {
  in_group = true;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* values, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return queue_message(MPI_Isend, values, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void* values, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return queue_message(MPI_Irecv, values, count, type, peer, comm, stream);
}

ncclResult_t ncclGroupEnd() {
  in_group = false;
  return queue(group_comm, group_stream, [] {
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    requests.clear();
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
