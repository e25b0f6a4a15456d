#include "host/settings/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/io/text.hpp"

namespace hopvec::settings {
namespace {

/// NaN unless it is finite in fp32, which fails every comparison.
double real_of(const Value& value) {
  const double number = io::parse_real(value.text).value_or(NAN);
  return std::isfinite(static_cast<float>(number)) ? number : NAN;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replace = diagonal + (letter == b[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replace, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void Value::refuse(std::string_view expected) const {
  throw UsageError(fmt::format("{} is {}, but must be {}", flag, io::shown(text), expected));
}

std::int64_t Value::integer(std::int64_t least, std::int64_t most) const {
  const auto number = io::parse_integer(text);
  if (!number || *number < least || *number > most) {
    refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  return *number;
}

double Value::positive() const {
  if (!(static_cast<float>(real_of(*this)) > 0)) refuse("a number above 0");
  return real_of(*this);
}

double Value::not_negative() const {
  if (!(real_of(*this) >= 0)) refuse("a number of 0 or more");
  return real_of(*this);
}

double Value::fraction() const {
  const double number = real_of(*this);
  if (!(number >= 0 && number < 1)) refuse("a number from 0 to below 1");
  return number;
}

std::size_t Value::index(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) refuse_choices(choices);
  return found - choices.begin();
}

void Value::refuse_choices(const std::vector<std::string>& choices) const {
  refuse("one of " + joined(choices) + suggestion(text, choices));
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  const std::string lower = io::lower_case(typed);
  const std::string_view word =
      std::string_view(lower).substr(std::min(lower.find_first_not_of('-'), lower.size()));
  const std::string* nearest = nullptr;
  std::size_t least = word.size() / 3 + 2;
  for (const std::string& name : names) {
    const std::string other =
        io::lower_case(name.substr(std::min(name.find_first_not_of('-'), name.size())));
    const bool part = std::min(word.size(), other.size()) >= 3 &&
                      (other.starts_with(word) || word.ends_with(other));
    const std::size_t distance = std::min(edit_distance(word, other), part ? 2 : SIZE_MAX);
    if (distance < least && distance < word.size()) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean {}?", io::shown(*nearest));
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) (text += text.empty() ? "" : separator) += word;
  return text;
}

}  // namespace hopvec::settings
