// The methods that --method names, and the flags that tune them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/method.hpp"
#include "host/settings/value.hpp"

namespace hopvec::settings {

struct MethodEntry {
  std::string command;  ///< "embed" or "train".
  std::string name;
  std::string summary;
  Method (*preset)();
  /// Each flag that only some methods take and this one does, with a space on either side.
  std::string flags;
  std::string warning = {};  ///< Said before it starts.

  [[nodiscard]] bool takes(std::string_view flag) const {
    return flags.find(' ' + std::string(flag) + ' ') != std::string::npos;
  }
};

/// A flag that changes one setting of a preset.
struct Knob {
  std::string names;
  std::string value_name;
  std::string help;
  std::string (*get)(Method& method);  ///< Empty if the other settings leave it no effect.
  void (*set)(Method& method, const Value& value);

  [[nodiscard]] std::string flag() const { return names.substr(0, names.find(',')); }
};

const std::vector<MethodEntry>& method_table();
/// Applied in this order.
const std::vector<Knob>& knob_table();

}  // namespace hopvec::settings
