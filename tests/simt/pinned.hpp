// Pinned host memory. A copy into it spoils the target at once, and fills it only when it has run.
#pragma once

#include <cstddef>

namespace hopvec::simt {

/// Now, in the whole process.
std::size_t pinned_bytes();

/// For a copy from a device that has just been queued. Pageable memory is left alone.
void spoil_if_pinned(void* to, std::size_t pitch, std::size_t width, std::size_t height);

}  // namespace hopvec::simt
