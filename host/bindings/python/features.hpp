#pragma once

#include <filesystem>

#include "host/io/features.hpp"

namespace hopvec::python {

/// Rows from arrays, or a file that is read once the graph's nodes are known. It is used once.
struct FeatureSource {
  io::NamedRows rows = {};
  std::filesystem::path path = {};
  io::FeatureOptions options = {};

  [[nodiscard]] io::NamedRows take(const io::Names& nodes);
};

}  // namespace hopvec::python
