#include "host/cli/method_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hopvec::cli {

std::vector<std::string> MethodFlags::names_taking(std::string_view flag) const {
  std::vector<std::string> names;
  for (const MethodEntry& entry : method_table()) {
    if (entry.command == command_ && (flag == "--method" || entry.takes(flag))) {
      names.push_back(entry.name);
    }
  }
  return names;
}

FlagGroup MethodFlags::group() {
  const std::string help =
      joined(names_taking("--method")) + (name_.empty() ? "" : fmt::format(" (default {})", name_));
  Flag method = restricted(text_flag("--method", "NAME", help, name_));
  method.required = name_.empty();
  FlagGroup group{"Method (hopvec methods lists the defaults)", {method}};
  for (const Knob& knob : knob_table()) {
    // One that no method here takes stays hidden, so that it is refused with the reason.
    const bool listed = !names_taking(knob.flag()).empty();
    group.flags.push_back(
        restricted({knob.names, knob.value_name, listed ? knob.help : "", [](const Value&) {}}));
  }
  return group;
}

Flag MethodFlags::restricted(Flag flag) {
  flag.set = [this, set = std::move(flag.set)](const Value& value) {
    given_[value.flag] = value;
    set(value);
  };
  return flag;
}

const MethodEntry& MethodFlags::entry() const {
  const auto& table = method_table();
  for (const MethodEntry& entry : table) {
    if (entry.command == command_ && entry.name == name_) return entry;
  }
  const auto other = std::ranges::find(table, name_, &MethodEntry::name);
  if (other != table.end()) {
    throw UsageError(fmt::format("--method {} learns {} labels; use hopvec {}", name_,
                                 other->command == "train" ? "from" : "without", other->command));
  }
  Value{"--method", name_}.refuse_choices(names_taking("--method"));
}

Method MethodFlags::method(bool input_has_features) const {
  const MethodEntry& chosen = entry();
  for (const auto& [flag, value] : given_) {
    if (flag == "--method" || chosen.takes(flag)) continue;
    const std::string takers = joined(names_taking(flag));
    throw UsageError(fmt::format("{} has no effect on {} --method {}{}", flag, command_, name_,
                                 takers.empty() ? "" : "; it is for " + takers));
  }
  if (chosen.takes("--features") && !given_.contains("--features") && !input_has_features) {
    throw UsageError(fmt::format("--method {} needs --features FILE", name_));
  }
  Method method = chosen.preset();
  for (const Knob& knob : knob_table()) {
    if (given_.contains(knob.flag())) knob.set(method, given_.at(knob.flag()));
  }
  return method;
}

void MethodFlags::refuse_settings(std::string_view reason) const {
  for (const auto& given : given_) {
    const auto is_given = [&](const Knob& knob) { return knob.flag() == given.first; };
    if (given.first == "--method" || std::ranges::any_of(knob_table(), is_given)) {
      throw UsageError(fmt::format("{} has no effect {}", given.first, reason));
    }
  }
}

std::vector<std::string> settings_of(const MethodEntry& entry, Method method) {
  std::vector<std::string> settings;
  for (const Knob& knob : knob_table()) {
    const std::string value = entry.takes(knob.flag()) ? knob.get(method) : "";
    if (!value.empty()) settings.push_back(knob.flag() + ' ' + value);
  }
  return settings;
}

}  // namespace hopvec::cli
