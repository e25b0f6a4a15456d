#include "host/jobs/method_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace hopvec::jobs {
namespace {

/// Those of every method, in their order. They set nothing.
const std::vector<Flag>& all_knobs() {
  static const std::vector<Flag> knobs = [] {
    std::vector<Flag> all;
    for (MethodEntry entry : method_table()) {
      for (const Knob& knob : entry.knobs(entry.preset)) {
        if (std::ranges::count(all, knob.names, &Flag::names) > 0) continue;
        all.push_back({knob.names, knob.value_name, knob.help, [](const Value&) {}});
      }
    }
    std::ranges::stable_sort(all, {}, place_of);
    return all;
  }();
  return knobs;
}

}  // namespace

FlagGroup MethodFlags::group() {
  const std::string help =
      joined(method_names(command_)) + (name_.empty() ? "" : fmt::format(" (default {})", name_));
  Flag method = restricted(text_flag("--method", "NAME", help, name_));
  method.required = name_.empty();
  FlagGroup group{"Method (hopvec methods lists the defaults)", {method}};
  if (command_ == "embed") {
    group.flags.push_back(restricted(
        choice_flag<bool>("--objective", "What sage, gcn and gat train on: walks or links",
                          on_links_, {"walks", "links"})));
  }
  for (Flag knob : all_knobs()) {
    // One that no method here takes stays hidden, so that it is refused with the reason.
    if (method_names(command_, knob.name()).empty()) knob.help.clear();
    group.flags.push_back(restricted(std::move(knob)));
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
  const bool asks_for_walks = std::ranges::any_of(
      std::array{"--walk-length", "--num-walks", "--window-size", "--p", "--q", "--negatives"},
      [&](const char* flag) { return given_.contains(flag); });
  const MethodEntry& found = find_method(command_, {"--method", name_},
                                         on_links_.value_or(prefers_links_ && !asks_for_walks));
  if (found.command == command_) return found;
  throw UsageError(fmt::format("--method {} learns {} labels; use hopvec {}", name_,
                               found.command == "train" ? "from" : "without", found.command));
}

Method MethodFlags::method(bool input_has_features, bool regresses) const {
  const MethodEntry& chosen = entry();
  for (const auto& [flag, value] : given_) {
    if (flag == "--method" || chosen.flags.contains(flag)) continue;
    if (chosen.flags.contains("--objective") &&
        find_method(command_, {"--method", name_}, !chosen.is_link_network())
            .flags.contains(flag)) {
      throw UsageError(fmt::format("{} needs --objective {}", flag,
                                   chosen.is_link_network() ? "walks" : "links"));
    }
    const std::string takers = joined(method_names(command_, flag));
    throw UsageError(fmt::format("{} has no effect on {} --method {}{}", flag, command_, name_,
                                 takers.empty() ? "" : "; it is for " + takers));
  }
  const bool lacks_features =
      chosen.flags.contains("--features") && !given_.contains("--features") && !input_has_features;
  if (lacks_features && chosen.is_link_network()) {
    if (given_.contains("--scale-features")) throw UsageError("--scale-features needs --features");
    Method method = chosen.tuned(given_);
    auto& stack = std::get<AggregationEncoder>(method.encoder);
    stack.learnt_inputs = stack.widths.front();
    return method;
  }
  if (lacks_features) {
    throw UsageError(fmt::format(
        "--method {} needs --features FILE{}", name_,
        chosen.flags.contains("--objective") ? ", or --objective links to learn its inputs" : ""));
  }
  if (regresses && given_.contains("--rare-classes"))
    throw UsageError("--rare-classes has no effect on a regression");
  return chosen.tuned(given_, regresses);
}

void MethodFlags::refuse_settings(std::string_view reason) const {
  for (const auto& [flag, value] : given_) {
    if (flag == "--method" || flag == "--objective" ||
        std::ranges::count(all_knobs(), flag, &Flag::name) > 0) {
      throw UsageError(fmt::format("{} has no effect {}", flag, reason));
    }
  }
}

std::vector<std::string> settings_of(const MethodEntry& entry, Method method) {
  std::vector<std::string> settings;
  if (entry.is_link_network()) settings.emplace_back("--objective links");
  for (const Knob& knob : entry.knobs(method)) {
    if (!knob.value.empty()) settings.push_back(knob.name() + ' ' + knob.value);
  }
  return settings;
}

}  // namespace hopvec::jobs
