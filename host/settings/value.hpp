// A setting's value as text, which is how the command line, C and Python all give it.
#pragma once

#include <any>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "hopvec/error.hpp"

namespace hopvec::settings {

/// A mistake in a flag or setting, as opposed to one in a file.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// What the user typed after a flag. Each conversion throws UsageError, naming the flag.
struct Value {
  std::string flag;
  std::string text;
  std::any data = {};  ///< What a program gives in place of a file, which `text` then names.

  [[nodiscard]] std::int64_t integer(std::int64_t least,
                                     std::int64_t most = std::numeric_limits<int>::max()) const;
  [[nodiscard]] int count() const { return static_cast<int>(integer(1)); }
  [[nodiscard]] double positive() const;
  [[nodiscard]] double not_negative() const;
  /// From 0, and below 1.
  [[nodiscard]] double fraction() const;
  /// The text's place among `choices`.
  [[nodiscard]] std::size_t index(const std::vector<std::string>& choices) const;
  [[noreturn]] void refuse(std::string_view expected) const;
  [[noreturn]] void refuse_choices(const std::vector<std::string>& choices) const;
};

/// "; did you mean X?" for the nearest of `names`, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names);
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

}  // namespace hopvec::settings
