#include "host/settings/preset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/io/text.hpp"
#include "host/settings/method_table.hpp"

namespace hopvec::settings {

Preset preset(const std::string& name, const std::vector<Value>& given, const Dataset& data) {
  const bool on_labels = data.labels.rows > 0 || !data.targets.empty();
  const std::string command = on_labels ? "train" : "embed";
  const MethodEntry& entry = find_method(command, {"the method", name});
  if (entry.command != command) {
    throw UsageError(fmt::format("{} learns {} labels", name, on_labels ? "without" : "from"));
  }
  Method method = entry.preset;
  const std::vector<Knob> knobs = entry.knobs(method);
  std::vector<std::string> taken;
  for (const Knob& knob : knobs) {
    std::ranges::replace(taken.emplace_back(knob.name().substr(2)), '-', '_');
  }
  std::map<std::string, Value> by_flag;
  for (const Value& value : given) {
    const auto found = std::ranges::find(taken, value.flag);
    if (found == taken.end()) {
      throw UsageError(fmt::format("{} has no setting {}; it has {}{}", name, io::shown(value.flag),
                                   joined(taken), suggestion(value.flag, taken)));
    }
    if (!by_flag.emplace(knobs[found - taken.begin()].name(), value).second) {
      throw UsageError(value.flag + " is given twice");
    }
  }
  const bool has_features = !std::holds_alternative<std::monostate>(data.features);
  if (has_features != entry.flags.contains("--features")) {
    throw UsageError(name + (has_features ? " reads no features" : " needs features"));
  }
  return {entry.tuned(by_flag, !data.targets.empty()), entry.warning};
}

}  // namespace hopvec::settings
