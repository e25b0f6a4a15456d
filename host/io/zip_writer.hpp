#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hopvec::io {

/// Gives `write` a zip archive of the files, each of which is its parts joined. It copies and
/// compresses nothing, and the same files give the same bytes.
void write_zip(const std::map<std::string, std::vector<std::string_view>>& files,
               const std::function<void(std::string_view)>& write);

}  // namespace hopvec::io
