// Moves a training's state between its ranks and a file that only the first of them opens. It goes
// through the host in small pieces, so it costs no memory to speak of. Every rank makes each call.
#pragma once

#include <filesystem>

#include "host/distributed/job.hpp"
#include "host/store/state.hpp"

namespace hopvec {

/// It returns on no rank before the file is in place.
void write_state(Context& context, Job& job, const std::filesystem::path& path,
                 const Metadata& metadata, const TrainingState& state);

/// `file` is null but on the first rank.
void read_state(Context& context, Job& job, const SafetensorsFile* file,
                const TrainingState& state);

/// Whether it holds skip-gram's tables partition after partition, as versions 1 and 2 did.
bool has_tables_in_parts(const SafetensorsFile& file);

}  // namespace hopvec
