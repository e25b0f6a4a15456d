#include "host/settings/preset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/io/text.hpp"
#include "host/settings/method_table.hpp"

namespace hopvec::settings {
namespace {

std::string name_of(const Knob& knob) {
  std::string name = knob.flag().substr(2);
  std::ranges::replace(name, '-', '_');
  return name;
}

const MethodEntry& entry_of(const std::string& name, bool on_labels) {
  std::vector<std::string> names;
  bool other_kind = false;
  for (const MethodEntry& entry : method_table()) {
    const bool this_kind = (entry.command == "train") == on_labels;
    if (this_kind && entry.name == name) return entry;
    if (this_kind) names.push_back(entry.name);
    other_kind = other_kind || entry.name == name;
  }
  if (!other_kind) Value{"the method", name}.refuse_choices(names);
  throw UsageError(fmt::format("{} learns {} labels", name, on_labels ? "without" : "from"));
}

void check_names(const MethodEntry& entry, const std::vector<Value>& given) {
  std::vector<std::string> taken;
  for (const Knob& knob : knob_table()) {
    if (entry.takes(knob.flag())) taken.push_back(name_of(knob));
  }
  for (const Value& value : given) {
    if (std::ranges::count(taken, value.flag) == 0) {
      throw UsageError(fmt::format("{} has no setting {}; it has {}{}", entry.name,
                                   io::shown(value.flag), joined(taken),
                                   suggestion(value.flag, taken)));
    }
    if (std::ranges::count(given, value.flag, &Value::flag) > 1) {
      throw UsageError(value.flag + " is given twice");
    }
  }
}

}  // namespace

Preset preset(const std::string& name, const std::vector<Value>& given, const Dataset& data) {
  const MethodEntry& entry = entry_of(name, data.labels.rows > 0);
  check_names(entry, given);
  const bool has_features = !std::holds_alternative<std::monostate>(data.features);
  if (has_features != entry.takes("--features")) {
    throw UsageError(name + (has_features ? " reads no features" : " needs features"));
  }
  Method method = entry.preset();
  for (const Knob& knob : knob_table()) {
    const auto value = std::ranges::find(given, name_of(knob), &Value::flag);
    if (value != given.end()) knob.set(method, *value);
  }
  return {method, entry.warning};
}

}  // namespace hopvec::settings
