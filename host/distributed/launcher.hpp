// What the environment says of how this process was started.
#pragma once

namespace hopvec {

/// Whether a launcher may have started others with it, which MPI can then join. Throws Error if
/// there are others that it cannot.
bool is_one_of_several();

}  // namespace hopvec
