#include "host/io/tu_folder.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "host/graph/csr.hpp"
#include "host/io/records.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kWidestOneHot = 65536;
constexpr std::int64_t kLargestNumber = std::numeric_limits<NodeId>::max();

/// One of NAME_A.txt, NAME_graph_indicator.txt and so on, each perhaps compressed.
std::optional<fs::path> find_file(const fs::path& folder, const std::string& part) {
  const std::string ending = '_' + part + ".txt";
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    // macOS leaves a hidden companion beside each file of an archive.
    if (!name.starts_with('.') && (name.ends_with(ending) || name.ends_with(ending + ".gz"))) {
      found.push_back(entry.path());
    }
  }
  require(found.size() <= 1, "{}: it has {} files named *{}; keep one data set in a folder",
          folder.string(), found.size(), ending);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

fs::path needed_file(const fs::path& folder, const std::string& part) {
  if (const auto file = find_file(folder, part)) return *file;
  fail("{}: it is a folder, but has no *_{}.txt as a TUDataset does", folder.string(), part);
}

NodeId number_in(const FieldLines& lines, std::size_t field, std::int64_t least,
                 std::int64_t most) {
  const auto number = parse_integer(lines.fields[field]);
  if (!number || *number < least || *number > most) {
    lines.fail("expected a whole number from {} to {}, but found {}", least, most,
               shown(lines.fields[field]));
  }
  return static_cast<NodeId>(*number);
}

/// A `width` of 0 is that of the first row. Whole numbers start at `least`.
template <typename T>
HostMatrix<T> read_matrix(const fs::path& path, std::int64_t width,
                          std::int64_t least = -kLargestNumber) {
  Input input = Input::open(path);
  HostMatrix<T> matrix{0, width};
  for (FieldLines lines(input); lines.next_fields(true); ++matrix.rows) {
    if (matrix.cols == 0) matrix.cols = std::ssize(lines.fields);
    lines.expect(matrix.cols);
    for (std::int64_t col = 0; col < matrix.cols; ++col) {
      if constexpr (std::is_integral_v<T>) {
        matrix.values.push_back(number_in(lines, col, least, kLargestNumber));
      } else {
        matrix.values.push_back(lines.real(col));
      }
    }
  }
  return matrix;
}

void require_rows(const fs::path& path, std::int64_t rows, std::int64_t wanted, const char* what) {
  require(rows == wanted, "{}: it has {} for {}", path.string(), counted(rows, "row"),
          counted(wanted, what));
}

/// Each row of `columns` lists where that row of the result has a 1.
Csr ones_at(HostMatrix<NodeId> columns, std::int64_t width) {
  Csr csr{columns.rows, width};
  for (std::int64_t row = 1; row <= csr.rows; ++row) csr.offsets.push_back(row * columns.cols);
  csr.indices = std::move(columns.values);
  return csr;
}

Csr nodes_of_graphs(HostMatrix<NodeId> graph_of_node, const fs::path& path) {
  require(graph_of_node.rows > 0, "{}: it holds no nodes", path.string());
  const NodeId count = std::ranges::max(graph_of_node.values);
  require(count <= graph_of_node.rows, "{}: it names graph {}, but has only {}", path.string(),
          count, counted(graph_of_node.rows, "node"));
  for (NodeId& graph : graph_of_node.values) --graph;
  return transpose(ones_at(std::move(graph_of_node), count).view());
}

/// As in PyG, each column is one-hot from its least label, and they stand side by side. A single
/// column with no negative label starts at 0, so that its meaning is the same in every folder.
void add_node_labels(const fs::path& path, NamedGraph& read) {
  HostMatrix<NodeId> labels = read_matrix<NodeId>(path, 0);
  require_rows(path, labels.rows, std::ssize(read.names), "node");
  std::int64_t width = 0;
  for (std::int64_t col = 0; col < labels.cols; ++col) {
    std::int64_t least = labels.cols == 1 ? 0 : kLargestNumber;
    std::int64_t most = -kLargestNumber;
    for (std::int64_t row = 0; row < labels.rows; ++row) {
      least = std::min<std::int64_t>(least, labels(row, col));
      most = std::max<std::int64_t>(most, labels(row, col));
    }
    require(width + most - least < kWidestOneHot,
            "{}: labels from {} to {} would make over {} one-hot features", path.string(), least,
            most, kWidestOneHot);
    for (std::int64_t row = 0; row < labels.rows; ++row) {
      labels(row, col) = static_cast<NodeId>(width + labels(row, col) - least);
    }
    width += most - least + 1;
    FeatureColumn& column = read.label_columns.emplace_back();
    column.name = fmt::format("node label {}", col + 1);
    for (std::int64_t label = least; label <= most; ++label) {
      column.categories.push_back(std::to_string(label));
    }
  }
  read.data.features = ones_at(std::move(labels), width);
}

Labels read_graph_labels(const fs::path& path, const Names& graphs) {
  NodeValues values{path.string()};
  for (const NodeId label : read_matrix<NodeId>(path, 1).values) {
    values.rows.push_back({std::to_string(values.rows.size() + 1), std::to_string(label)});
  }
  require_rows(path, std::ssize(values.rows), std::ssize(graphs), "graph");
  return to_labels(values, graphs);
}

}  // namespace

NamedGraph read_tu_folder(const fs::path& folder, bool directed) {
  const fs::path adjacency = needed_file(folder, "A");
  const fs::path indicator = needed_file(folder, "graph_indicator");
  const HostMatrix<NodeId> graph_of_node = read_matrix<NodeId>(indicator, 1, 1);
  const auto nodes = static_cast<NodeId>(graph_of_node.rows);
  Csr graphs = nodes_of_graphs(graph_of_node, indicator);
  NamedEdges edges{folder.string(), {.nodes = nodes, .directed = directed}};
  edges.names = positional_names(nodes, 1);
  Input input = Input::open(adjacency);
  for (FieldLines lines(input); lines.next_fields(true);) {
    lines.expect(2);
    const NodeId source = number_in(lines, 0, 1, nodes) - 1;
    const NodeId target = number_in(lines, 1, 1, nodes) - 1;
    if (graph_of_node(source, 0) != graph_of_node(target, 0)) {
      lines.fail("the edge joins graphs {} and {}", graph_of_node(source, 0),
                 graph_of_node(target, 0));
    }
    edges.list.sources.push_back(source);
    edges.list.targets.push_back(target);
  }
  if (find_file(folder, "edge_labels") || find_file(folder, "edge_attributes")) {
    edges.notes.emplace_back("edge labels and attributes left unused");
  }
  const auto attributes = find_file(folder, "node_attributes");
  const auto node_labels = find_file(folder, "node_labels");
  if (attributes && node_labels) edges.notes.emplace_back("node attributes left unused");

  NamedGraph read = build_graph(std::move(edges));
  read.subgraph_names = positional_names(graphs.rows, 1);
  read.data.subgraphs = std::move(graphs);
  if (node_labels) {
    add_node_labels(*node_labels, read);
  } else if (attributes) {
    HostMatrix<> values = read_matrix<float>(*attributes, 0);
    require_rows(*attributes, values.rows, nodes, "node");
    read.data.features = std::move(values);
  } else {
    read.data.features = HostMatrix<>{nodes, 1, std::vector<float>(nodes, 1)};
  }
  if (const auto labels = find_file(folder, "graph_labels")) {
    read.graph_labels = read_graph_labels(*labels, read.subgraph_names);
  }
  return read;
}

void match_node_labels(Csr& features, const std::vector<FeatureColumn>& columns, const Model& model,
                       const std::string& folder) {
  std::vector<FeatureColumn> trained = model.names().columns;
  // Without names, feature i is the label i.
  if (trained.empty()) trained.push_back({.categories = positional_names(model.feature_width())});
  require(trained.size() == columns.size(), "{}: its nodes have {}, but the model's had {}", folder,
          counted(std::ssize(columns), "label"), trained.size());
  std::vector<NodeId> places;
  std::vector<const std::string*> labels;
  NodeId first = 0;
  for (std::size_t col = 0; col < columns.size(); ++col) {
    std::unordered_map<std::string_view, NodeId> known;
    for (const std::string& label : trained[col].categories) known[label] = first++;
    for (const std::string& label : columns[col].categories) {
      places.push_back(known.contains(label) ? known[label] : kNoNode);
      labels.push_back(&label);
    }
  }
  for (NodeId& feature : features.indices) {
    require(places[feature] != kNoNode, "{}: the model was not trained with the node label {}",
            folder, *labels[feature]);
    feature = places[feature];
  }
  features.cols = model.feature_width();
}

std::vector<fs::path> tu_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const char* part :
       {"A", "graph_indicator", "graph_labels", "node_labels", "node_attributes"}) {
    if (const auto file = find_file(folder, part)) files.push_back(*file);
  }
  return files;
}

}  // namespace hopvec::io
