#pragma once

#include <optional>

#include "host/io/graph.hpp"
#include "host/settings/flags.hpp"

namespace hopvec::settings {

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
