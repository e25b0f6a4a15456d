#include "host/io/csv_name.hpp"

#include <csv.h>

#include "host/io/text.hpp"

namespace hopvec::io {
namespace {

/// Apostrophes in front count too, so that escaping can always be undone.
bool is_formula(std::string_view name) {
  const std::size_t first = name.find_first_not_of("' \t\r\n");
  if (first == std::string_view::npos || (name.starts_with('-') && is_number(name))) return false;
  return std::string_view("=+-@").find(name[first]) != std::string_view::npos;
}

}  // namespace

std::string csv_field(std::string_view name) {
  std::string text = std::string(is_formula(name) ? 1 : 0, '\'').append(name);
  if (text.find_first_of(",;\"#% \t\r\n") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, 0);
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

std::string_view unescape_formula(std::string_view field) {
  return field.starts_with('\'') && is_formula(field.substr(1)) ? field.substr(1) : field;
}

}  // namespace hopvec::io
