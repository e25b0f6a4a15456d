#include "host/io/other_formats.hpp"

#include <algorithm>

#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// An object with a key, or an array of objects, strings or numbers. {GUID} and [[Page]] are names.
bool is_json(std::string_view start) {
  std::string text(start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  std::erase_if(text, [](unsigned char letter) { return letter <= ' '; });
  const std::size_t brackets = std::min(text.find_first_not_of('['), text.size());
  const std::string_view rest = std::string_view(text).substr(brackets);
  if (rest.starts_with("{\"")) return true;
  const std::size_t digits = rest.find_first_not_of("-.0123456789");
  return brackets > 0 &&
         (rest.starts_with('"') || (digits > 0 && digits < rest.size() && rest[digits] == ','));
}

}  // namespace

void refuse_other_formats(Input& input, const TextOptions& options) {
  const std::string_view start = input.peek(256);
  // PAR1 is also a gene.
  const bool binary = std::ranges::any_of(
      start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); });
  const char* format = nullptr;
  if (binary && start.starts_with("PAR1")) format = "Parquet";
  if (binary && start.starts_with("ARROW1")) format = "Arrow (Feather)";
  if (!options.delimiter && is_json(start)) format = "JSON";
  if (format == nullptr) return;
  fail("{}: this is {}, which hopvec does not read; export the table as CSV", input.name(), format);
}

}  // namespace hopvec::io
