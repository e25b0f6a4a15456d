#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace hopvec::io {

using ByteSink = std::function<void(std::string_view)>;

/// Gives `write` a zip archive of the files, each of which is what its function gives to a sink. It
/// copies and compresses nothing, and the same files give the same bytes.
void write_zip(const std::map<std::string, std::function<void(const ByteSink&)>>& files,
               const ByteSink& write);

}  // namespace hopvec::io
