#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "hopvec/view.hpp"

namespace hopvec {

/// The bytes that a job could take now. On the host, that is without swapping. Throws Error, with
/// the reason, if the device cannot be used.
std::size_t free_memory(Device device);

/// The least that the machine and this process's control groups leave, by the files under `root`.
std::size_t free_host_memory(const std::filesystem::path& root = "/");

/// Such as "1.50 GiB".
std::string shown_bytes(double bytes);

}  // namespace hopvec
