#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "host/io/graph.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace hopvec::test {

inline io::NamedGraph graph_from(std::string_view bytes, const io::GraphOptions& options = {},
                                 const std::string& file = "file") {
  io::Input input = input_of(file, bytes);
  return io::build_graph(io::read_edges(input, options));
}

/// Such as "a-b b-c=2 d": each edge once, in the order of names, and each node that has none.
inline std::string spelled(const io::NamedGraph& read) {
  const CsrView rows = read.data.graph.outgoing();
  const CsrView incoming = read.data.graph.incoming();
  std::string text;
  for (NodeId node = 0; node < rows.rows; ++node) {
    if (rows.offsets[node] == rows.offsets[node + 1] &&
        incoming.offsets[node] == incoming.offsets[node + 1]) {
      text += " " + read.names[node];
    }
    for (std::int64_t entry = rows.offsets[node]; entry < rows.offsets[node + 1]; ++entry) {
      if (!read.data.graph.directed() && rows.indices[entry] < node) continue;
      text += fmt::format(" {}{}{}", read.names[node], read.data.graph.directed() ? '>' : '-',
                          read.names[rows.indices[entry]]);
      if (rows.weights != nullptr) text += fmt::format("={}", rows.weights[entry]);
    }
  }
  return text.substr(1);
}

inline std::string edges_of(std::string_view bytes, const io::GraphOptions& options = {}) {
  return spelled(graph_from(bytes, options));
}

inline ::testing::AssertionResult refused(std::string_view bytes, std::string_view words,
                                          const io::GraphOptions& options = {}) {
  return fails_with(words, [&] { graph_from(bytes, options); });
}

inline std::string numpy_fixture(std::string_view name) {
  return read_file(std::filesystem::path(HOPVEC_FIXTURES) / "numpy" / name);
}

}  // namespace hopvec::test
