#pragma once

#include <filesystem>

#include "host/model/model_data.hpp"
#include "host/store/safetensors.hpp"

namespace hopvec {

/// As Model::save. `tensors` stand in place of the model's own of those names, so a table that no
/// process holds can be poured into the file.
void save_model(const Model::Data& data, const std::filesystem::path& path,
                StoredTensors tensors = {});

}  // namespace hopvec
