// Names in the CSV that hopvec writes, which people open in spreadsheets.
#pragma once

#include <string>
#include <string_view>

namespace hopvec::io {

inline constexpr std::string_view kCsvNodeColumn = "node";

/// Quoted if need be, and behind an apostrophe if a spreadsheet would run it as a formula.
std::string csv_field(std::string_view name);
/// Takes that apostrophe away again.
std::string_view unescape_formula(std::string_view field);

}  // namespace hopvec::io
