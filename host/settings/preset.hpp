#pragma once

#include <string>
#include <vector>

#include "hopvec/dataset.hpp"
#include "hopvec/method.hpp"
#include "host/settings/value.hpp"

namespace hopvec::settings {

struct Preset {
  Method method;
  std::string warning;  ///< To be said before it starts.
};

/// The method that the command line calls `name`, for this data. Each setting is named like its
/// flag, as in "walk_length" for --walk-length. Throws UsageError on one that it would ignore.
Preset preset(const std::string& name, const std::vector<Value>& given, const Dataset& data);

}  // namespace hopvec::settings
