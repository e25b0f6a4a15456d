// Commands describe their flags with these types, so that only main.cpp compiles CLI11.
#pragma once

#include "host/settings/flags.hpp"

namespace hopvec::cli {

using settings::either_flag;
using settings::Flag;
using settings::FlagGroup;
using settings::joined;
using settings::required;
using settings::suggestion;
using settings::switch_flag;
using settings::text_flag;
using settings::UsageError;
using settings::Value;
using settings::watched;

}  // namespace hopvec::cli
