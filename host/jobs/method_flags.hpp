#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/jobs/command.hpp"
#include "host/settings/method_table.hpp"

namespace hopvec::jobs {

/// --method and the flags that only some methods take.
class MethodFlags {
 public:
  /// With no default, --method is required.
  MethodFlags(std::string command, std::string default_method)
      : command_(std::move(command)), name_(std::move(default_method)) {}

  FlagGroup group();
  /// Makes another flag one that only some methods take.
  Flag restricted(Flag flag);

  /// Networks then rank links, unless a flag asks for walks.
  void prefer_links() { prefers_links_ = true; }
  [[nodiscard]] const MethodEntry& entry() const;
  /// The preset with the flags applied. Throws UsageError on a flag that it would ignore.
  [[nodiscard]] Method method(bool input_has_features = false, bool regresses = false) const;
  /// Throws UsageError, ending with `reason`, if --method or a knob was given.
  void refuse_settings(std::string_view reason) const;

 private:
  std::string command_;
  std::string name_;
  std::map<std::string, Value> given_;
  std::optional<bool> on_links_;
  bool prefers_links_ = false;
};

/// Such as "--dimensions 128": each knob that `entry` takes, with its value in `method`.
std::vector<std::string> settings_of(const MethodEntry& entry, Method method);

}  // namespace hopvec::jobs
