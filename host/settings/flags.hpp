// Flags, described apart from any parser.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/settings/value.hpp"

namespace hopvec::settings {

struct Flag {
  std::string names;       ///< Such as "--epochs,--iter".
  std::string value_name;  ///< Such as "FILE"; empty for a switch.
  std::string help;        ///< Empty hides the flag.
  std::function<void(const Value&)> set;
  bool required = false;

  [[nodiscard]] std::string name() const { return names.substr(0, names.find(',')); }
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags = {};
};

Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target);
Flag switch_flag(std::string names, std::string help, bool& target);
/// One of two switches that exclude each other.
Flag either_flag(std::string names, std::string help, std::optional<bool>& target, bool value);
Flag required(Flag flag);
/// Also writes the flag's name to `given` when it is used.
Flag watched(Flag flag, std::string& given);

}  // namespace hopvec::settings
