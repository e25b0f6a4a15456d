#include "bench/harness/graphs.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>

#include "bench/harness/communities.hpp"
#include "bench/harness/text.hpp"
#include "host/graph/csr.hpp"
#include "host/graph/generate.hpp"
#include "host/io/graph.hpp"
#include "host/runtime/output_file.hpp"

namespace hopvec::bench {
namespace {

namespace fs = std::filesystem;

/// `skew` is R-MAT's first quadrant. R-MAT alone leaves many nodes with no edge, which the real
/// graphs do not, so each node takes over one end of an edge.
EdgeList power_law(NodeId nodes, double mean_degree, double skew) {
  EdgeList edges = rmat({.nodes = nodes,
                         .edges = std::llround(nodes * mean_degree / 2),
                         .a = skew,
                         .b = 0.2,
                         .c = 0.2});
  for (NodeId node = 0; node < nodes; ++node) {
    if (edges.targets[node] != node) edges.sources[node] = node;
  }
  return edges;
}

EdgeList grid(NodeId nodes) {
  const auto side = static_cast<NodeId>(std::ceil(std::sqrt(nodes)));
  EdgeList edges{.nodes = nodes};
  const auto join = [&](NodeId node, NodeId step) {
    if (node >= nodes - step) return;
    edges.sources.push_back(node);
    edges.targets.push_back(node + step);
  };
  for (NodeId node = 0; node < nodes; ++node) {
    if ((node + 1) % side != 0) join(node, 1);
    join(node, side);
  }
  return edges;
}

EdgeList star(NodeId leaves) {
  EdgeList edges{.nodes = leaves + 1, .sources = std::vector<NodeId>(leaves)};
  for (NodeId leaf = 1; leaf <= leaves; ++leaf) edges.targets.push_back(leaf);
  return edges;
}

struct Shape {
  std::string_view name;
  NodeId size;
  EdgeList (*generate)(NodeId size);
};

constexpr Shape kShapes[] = {
    {"arxiv", 169'343, [](NodeId nodes) { return power_law(nodes, 13.8, 0.53); }},
    {"road", 1'000'000, grid},
    {"star", 1'000'000, star},
    {"products", 2'449'029, [](NodeId nodes) { return power_law(nodes, 50.5, 0.46); }},
    {"reddit", 232'965, [](NodeId nodes) { return power_law(nodes, 500, 0.42); }},
    {"arxiv-like", 169'343, [](NodeId nodes) { return with_communities(nodes, 13.8, 0.73); }},
    {"products-like", 2'449'029, [](NodeId nodes) { return with_communities(nodes, 50.5, 0.66); }},
};

Csr pattern_of(const Graph& graph) {
  const CsrView rows = graph.incoming();
  return {rows.rows,
          rows.cols,
          {rows.offsets, rows.offsets + rows.rows + 1},
          {rows.indices, rows.indices + rows.entries}};
}

Csr generate(const Shape& shape, std::string_view name) {
  const std::size_t at = name.find('@');
  const double scale = at == name.npos ? 1 : positive<double>(name.substr(at + 1), name);
  const double size = std::round(shape.size * scale);
  require(size >= 2 && size < std::numeric_limits<NodeId>::max(), "{} would have {} nodes", name,
          size);
  return pattern_of(Graph(shape.generate(static_cast<NodeId>(size))));
}

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void save(const Csr& graph, const fs::path& path) {
  fs::create_directories(path.parent_path());
  OutputFile file(path);
  file.write(bytes_of<std::int64_t>({graph.rows, std::ssize(graph.indices)}));
  file.write(bytes_of(graph.offsets));
  file.write(bytes_of(graph.indices));
  file.commit();
}

Csr load(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto fill = [&]<typename T>(std::vector<T>& values, std::uint64_t count) {
    require(count <= fs::file_size(path), "{} is damaged: delete it", path.string());
    values.resize(count);
    file.read(reinterpret_cast<char*>(values.data()), std::ssize(bytes_of(values)));
    require(file.good(), "{} is cut short: delete it", path.string());
  };
  std::vector<std::int64_t> sizes;
  fill(sizes, 2);
  Csr graph{sizes[0], sizes[0]};
  fill(graph.offsets, static_cast<std::uint64_t>(sizes[0]) + 1);
  fill(graph.indices, sizes[1]);
  check_csr(graph.view(), path.c_str());
  return graph;
}

std::optional<fs::path> data_set(const std::string& name) {
  const char* data = std::getenv("HOPVEC_DATA");
  if (data == nullptr) return std::nullopt;
  for (const char* file : {"edges.tsv", "edges.tsv.gz"}) {
    if (fs::path path = fs::path(data) / name / file; fs::exists(path)) return path;
  }
  return std::nullopt;
}

const Shape* shape_of(std::string_view name) {
  const auto* shape = std::ranges::find(kShapes, split(name, '@')[0], &Shape::name);
  return shape == std::end(kShapes) ? nullptr : shape;
}

Csr read(const std::string& name) {
  const fs::path path = data_set(name).value_or(name);
  require(fs::exists(path), "'{}' is not a shape, a data set in HOPVEC_DATA or a file", name);
  return pattern_of(io::read_graph(path).data.graph);
}

}  // namespace

std::vector<std::string> default_graphs() {
  std::vector<std::string> names;
  for (const char* name : {"pubmed", "blogcatalog", "github", "slashdot"}) {
    if (data_set(name)) names.emplace_back(name);
  }
  for (const Shape& shape : kShapes) names.emplace_back(shape.name);
  return names;
}

fs::path Graphs::cached_file(const std::string& name) const {
  const std::string stem = shape_of(name) ? name : "read-" + fs::path(name).filename().string();
  return cache_ / (stem + ".csr");
}

CsrView Graphs::get(const std::string& name) {
  if (name != name_) {
    name_.clear();
    graph_ = {};
    const Shape* shape = shape_of(name);
    if (shape != nullptr && !cache_.empty() && fs::exists(cached_file(name))) {
      graph_ = load(cached_file(name));
    } else {
      graph_ = shape != nullptr ? generate(*shape, name) : read(name);
      if (!cache_.empty()) save(graph_, cached_file(name));
    }
    name_ = name;
  }
  require(!graph_.indices.empty(), "the graph '{}' has no edges", name);
  return graph_.view();
}

}  // namespace hopvec::bench
