#pragma once

#include <memory>

#include "hopvec/ops/dense.hpp"
#include "host/model/input.hpp"
#include "host/model/parameters.hpp"

namespace hopvec {

/// epilogue(input * weights + bias).
std::unique_ptr<Stage> make_linear_stage(Context& context, const LayerParameters& parameters,
                                         Epilogue epilogue, std::unique_ptr<StageInput> input);

}  // namespace hopvec
