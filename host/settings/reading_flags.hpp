#pragma once

#include <optional>
#include <vector>

#include "host/io/graph.hpp"
#include "host/settings/flags.hpp"

namespace hopvec::settings {

/// --delimiter, --header and the rest.
std::vector<Flag> layout_flags(io::TextOptions& text);
Flag count_from_flag(std::optional<int>& first);

/// How to read a graph's file. Python takes each of the command's flags here as a keyword.
struct ReadingFlags {
  std::optional<bool> weighted;
  std::optional<bool> directed;
  io::GraphOptions options;

  /// The flags write to this object, which must outlive them.
  FlagGroup group();
  /// Throws UsageError on flags that contradict each other.
  [[nodiscard]] io::GraphOptions settled() const;
};

}  // namespace hopvec::settings
