#include <mpi.h>

#include "tests/processes/ranks.hpp"

int hopvec::test::communicator_of(int count) {
  if (count == 0) return MPI_Comm_c2f(MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < count ? 0 : 1, rank, &part);
  return MPI_Comm_c2f(part);
}

int main(int argc, char** argv) {
  int provided = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1) {
    std::fputs("start this with mpirun -n 2 or more\n", stderr);
    return 1;
  }
  ::testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
