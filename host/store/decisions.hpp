#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace hopvec {

/// What training settles from the data, by rules that a later release may change. A checkpoint
/// holds each value, so that a resumed run goes on as it began.
class Decisions {
 public:
  using Values = std::map<std::string, double>;

  Decisions() = default;
  /// For a run that resumes a checkpoint with these.
  explicit Decisions(Values held) : held_(std::move(held)) {}

  /// `fresh` is what today's rule gives. A checkpoint that lacks the name is older than the rule,
  /// and its run had `before_the_rule`.
  double decide(const std::string& name, double fresh, double before_the_rule) {
    if (!held_) return made_[name] = fresh;
    return made_[name] = held_->contains(name) ? held_->at(name) : before_the_rule;
  }

  [[nodiscard]] const Values& made() const { return made_; }

 private:
  std::optional<Values> held_;
  Values made_;
};

}  // namespace hopvec
