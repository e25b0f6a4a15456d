#pragma once

#include <memory>

#include "hopvec/ops/dense.hpp"
#include "host/model/input.hpp"
#include "host/model/parameters.hpp"

namespace hopvec {

/// epilogue(input * weights + bias). With `adds`, it adds to its input's gradient, to which another
/// reader of that input has written.
std::unique_ptr<Stage> make_linear_stage(Context& context, const LayerParameters& parameters,
                                         Epilogue epilogue, std::shared_ptr<StageInput> input,
                                         bool adds = false);

}  // namespace hopvec
