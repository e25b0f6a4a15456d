#pragma once

namespace hopvec::cli {

/// Runs this command line under MPI's launcher, in a process for each of so many GPUs, and ends as
/// that does. Throws Error if it cannot be started.
[[noreturn]] void run_on_gpus(int gpus, char** arguments);

}  // namespace hopvec::cli
