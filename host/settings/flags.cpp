#include "host/settings/flags.hpp"

namespace hopvec::settings {

Flag text_flag(std::string names, std::string value_name, std::string help, std::string& target) {
  return {std::move(names), std::move(value_name), std::move(help), [&target](const Value& value) {
            if (value.text.empty()) throw UsageError(value.flag + " is empty");
            target = value.text;
          }};
}

Flag switch_flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const Value&) { target = true; }};
}

Flag either_flag(std::string names, std::string help, std::optional<bool>& target, bool value) {
  return {std::move(names), "", std::move(help), [&target, value](const Value& given) {
            if (target == !value) throw UsageError(given.flag + " was given with its opposite");
            target = value;
          }};
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

FlagGroup watched(FlagGroup group, std::string& given) {
  for (Flag& flag : group.flags) {
    flag.set = [&given, set = std::move(flag.set)](const Value& value) {
      given = value.flag;
      set(value);
    };
  }
  return group;
}

}  // namespace hopvec::settings
