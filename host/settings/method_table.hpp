// The methods that --method names, and the flags that each takes.
#pragma once

#include <map>
#include <set>

#include "host/settings/knobs.hpp"

namespace hopvec::settings {

struct MethodEntry {
  std::string command;  ///< "embed" or "train".
  std::string name;
  std::string summary;
  Method preset;
  /// Flags for options that it has but keeps fixed or ignores, with a space after each.
  std::string refused = {};
  std::string warning = {};          ///< Said before it starts.
  std::set<std::string> flags = {};  ///< Each that only some methods take and this one does.

  /// Whether it is the row that --objective links chooses, among two of one name.
  [[nodiscard]] bool is_link_network() const;
  /// Those that it takes.
  [[nodiscard]] std::vector<Knob> knobs(Method& method) const;
  /// The preset, after each of those knobs whose flag is a key of `given`.
  [[nodiscard]] Method tuned(const std::map<std::string, Value>& given,
                             bool regresses = false) const;
};

const std::vector<MethodEntry>& method_table();
/// Of the command's methods: all, or those that take `flag`.
std::vector<std::string> method_names(std::string_view command, const std::string& flag = {});
/// The command's method of that name, or else another command's. Throws UsageError if none has one.
/// With `on_links`, a network's row is that which ranks edges.
const MethodEntry& find_method(std::string_view command, const Value& name, bool on_links = false);

}  // namespace hopvec::settings
