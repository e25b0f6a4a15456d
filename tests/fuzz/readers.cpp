#include "tests/fuzz/readers.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "host/io/edges.hpp"
#include "host/io/features.hpp"
#include "host/io/labels.hpp"

namespace hopvec::test {
namespace {

void expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

void check_names(const io::Names& names, std::int64_t count) {
  expect(std::ssize(names) == count, "a name for each node");
  for (std::size_t node = 0; node < names.size(); ++node) {
    expect(!names[node].empty(), "no empty name");
    expect(node == 0 || io::name_less(names[node - 1], names[node]), "names in order");
  }
}

void check_finite(const std::vector<float>& values) {
  expect(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }), "finite");
}

void check_indices(const std::vector<NodeId>& indices, std::int64_t count) {
  expect(std::ranges::all_of(indices, [&](NodeId id) { return id >= 0 && id < count; }),
         "in range");
}

void try_graph(io::Input& input, const io::GraphOptions& options) {
  const io::NamedEdges edges = io::read_edges(input, options);
  const EdgeList& list = edges.list;
  check_names(edges.names, list.nodes);
  check_indices(list.sources, list.nodes);
  check_indices(list.targets, list.nodes);
  check_finite(list.weights);
  expect(list.targets.size() == list.sources.size(), "a target for each source");
  expect(list.weights.size() == (options.weighted ? list.sources.size() : 0), "weights if asked");
}

void try_features(io::Input& input, const io::Names& nodes, const io::TextOptions& text) {
  io::FeatureLayout layout;
  const io::NamedRows rows = io::read_features(input, nodes, {{text}}, layout);
  std::int64_t width = 0;
  for (const FeatureColumn& column : layout.columns) width += column.features();
  expect(layout.columns.empty() || width == io::width_of(rows.values), "a column for each feature");
  if (const Csr* sparse = std::get_if<Csr>(&rows.values))
    check_indices(sparse->indices, sparse->cols);
}

void try_rows(io::Input& input, const io::TextOptions& text) {
  const io::NamedRows rows = io::read_rows(input, {text});
  if (const Csr* sparse = std::get_if<Csr>(&rows.values)) {
    check_names(rows.names, sparse->rows);
    check_indices(sparse->indices, sparse->cols);
    check_finite(sparse->weights);
    return;
  }
  const auto& dense = std::get<HostMatrix<>>(rows.values);
  check_names(rows.names, dense.rows);
  check_finite(dense.values);
  expect(dense.cols > 0 && std::ssize(dense.values) == dense.rows * dense.cols, "a full matrix");
}

io::GraphOptions options_of(std::uint8_t choices) {
  io::GraphOptions options{.directed = (choices & 1) != 0, .weighted = (choices & 2) != 0};
  if ((choices & 4) != 0) options.format = static_cast<io::GraphFormat>(1 + (choices >> 6));
  if ((choices & 8) != 0) options.text.header = (choices & 64) != 0;
  if ((choices & 16) != 0) options.text.comments = (choices & 128) != 0;
  if ((choices & 32) != 0) options.source_column = "b";
  if ((choices & 0xC4) == 0xC0) options.bipartite = true;
  return options;
}

}  // namespace

int try_every_reader(std::string_view bytes, std::uint8_t choices) {
  const io::GraphOptions options = options_of(choices);
  const io::Names nodes = {"1", "a", "b"};
  const Csr labels{3, 1, {0, 1, 2, 2}, {0, 0}};
  int succeeded = 0;
  const auto attempt = [&](const auto& read) {
    io::Input input = input_of("file", bytes);
    try {
      read(input);
      ++succeeded;
    } catch (const Error& error) {
      expect(std::string_view(error.what()).starts_with("file"), "a message that names the file");
    }
  };
  attempt([&](io::Input& input) { try_graph(input, options); });
  attempt([&](io::Input& input) { try_features(input, nodes, options.text); });
  attempt([&](io::Input& input) { try_rows(input, options.text); });
  attempt([&](io::Input& input) {
    const io::Labels read = io::to_labels(io::read_labels(input, nodes, {options.text}), nodes);
    check_names(read.classes, read.of_nodes.cols);
    check_indices(read.of_nodes.indices, read.of_nodes.cols);
  });
  attempt([&](io::Input& input) {
    check_indices(io::to_split(io::read_split(input, nodes, {options.text}), nodes, labels).train,
                  2);
  });
  return succeeded;
}

}  // namespace hopvec::test

// The last byte picks the options, so that real files serve as seeds.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) {
    hopvec::test::try_every_reader({reinterpret_cast<const char*>(data), size - 1}, data[size - 1]);
  }
  return 0;
}
