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

template <typename Number>
Flag integer_flag(std::string names, std::string help, Number& target, std::int64_t least = 1,
                  std::int64_t most = std::numeric_limits<int>::max()) {
  return {std::move(names), "N", std::move(help),
          [=, &target](const Value& value) { target = value.integer(least, most); }};
}

/// The `words` are in the order of the enumeration `T`, or stand for false and true.
template <typename T, typename Target>
Flag choice_flag(std::string names, std::string help, Target& target,
                 const std::vector<std::string>& words) {
  return {std::move(names), "NAME", std::move(help),
          [words, &target](const Value& value) { target = static_cast<T>(value.index(words)); }};
}

Flag required(Flag flag);
/// Each flag also writes its name to `given` when it is used.
FlagGroup watched(FlagGroup group, std::string& given);

}  // namespace hopvec::settings
