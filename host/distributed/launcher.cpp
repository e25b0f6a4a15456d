#include "host/distributed/launcher.hpp"

#include <cstdlib>
#include <string_view>

#include "host/runtime/require.hpp"

namespace hopvec {

bool is_one_of_several() {
  // Of mpirun, and of MPICH's launcher or srun --mpi=pmi2. Under Slurm, mpirun's own helpers are
  // the tasks of a step, so that comes later.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  // Unlike SLURM_NTASKS, a batch script does not have it.
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  if (tasks != nullptr && std::string_view(tasks) == "1") return false;
  if (std::getenv("PMIX_RANK") != nullptr) return true;
  require(tasks == nullptr,
          "srun started {} tasks that cannot reach each other, and each would do the whole job; "
          "give srun --mpi=pmix, or unset SLURM_STEP_NUM_TASKS to run this one on its own",
          tasks == nullptr ? "" : tasks);
  return false;
}

}  // namespace hopvec
