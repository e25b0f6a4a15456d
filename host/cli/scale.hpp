// What the program does about a memory limit and about several processes.
#pragma once

#include <cstddef>
#include <string>

#include "hopvec/context.hpp"
#include "hopvec/dataset.hpp"
#include "hopvec/method.hpp"
#include "host/cli/flags.hpp"
#include "host/cli/report.hpp"

namespace hopvec::cli {

Flag memory_limit_flag(std::size_t& limit);

/// As choose_device, but the processes of one machine take a GPU each unless `name` numbers one.
DeviceChoice choose_own_device(const std::string& name, int local_rank);

/// Says how skip-gram's tables will be cut, if they will. Throws OutOfMemory if they cannot fit.
void report_partitions(Context& context, const Method& method, const Dataset& data, Report& report);

/// Adds what each of several processes has done. All of them must call it.
void report_ranks(Report& report);

}  // namespace hopvec::cli
