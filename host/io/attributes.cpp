#include "host/io/attributes.hpp"

#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

/// The first of `stops` that is outside quotes and brackets.
std::size_t find_outermost(std::string_view text, std::string_view stops) {
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (depth == 0 && stops.find(letter) != std::string_view::npos) {
      return at;
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else if (letter == '{' || letter == '[' || letter == '(') {
      ++depth;
    } else if (letter == '}' || letter == ']' || letter == ')') {
      --depth;
    }
  }
  return std::string_view::npos;
}

std::string_view unwrapped(std::string_view text) {
  text = trimmed(text, " ");
  if (const std::size_t open = text.find('('); open < text.size() && text.ends_with(')')) {
    text = text.substr(open + 1, text.size() - open - 2);
  }
  return trimmed(text, "'\"");
}

}  // namespace

std::optional<std::string_view> find_attribute(std::string_view dictionary, std::string_view key,
                                               const Lines& lines) {
  for (std::string_view rest = dictionary; !rest.empty() && rest[0] != '}';) {
    rest.remove_prefix(1);
    const std::string_view item = rest.substr(0, find_outermost(rest, ",}"));
    if (item.size() == rest.size()) {
      lines.fail("the attributes that start {} do not end the line with a }}", shown(dictionary));
    }
    const std::size_t colon = find_outermost(item, ":");
    if (colon < item.size() && unwrapped(item.substr(0, colon)) == key) {
      return unwrapped(item.substr(colon + 1));
    }
    rest.remove_prefix(item.size());
  }
  return std::nullopt;
}

}  // namespace hopvec::io
