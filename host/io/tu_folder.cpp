#include "host/io/tu_folder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/io/lines.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kWidestOneHot = 65536;
constexpr std::int64_t kLargestNumber = std::numeric_limits<NodeId>::max();

/// The files NAME_A.txt, NAME_graph_indicator.txt and so on, each perhaps compressed.
class Folder {
 public:
  explicit Folder(fs::path path) : path_(std::move(path)) {}

  [[nodiscard]] std::optional<fs::path> find(const std::string& part) const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      const std::string name = entry.path().filename().string();
      const std::string ending = '_' + part + ".txt";
      // macOS leaves a hidden companion beside each file of an archive.
      if (!name.starts_with('.') && (name.ends_with(ending) || name.ends_with(ending + ".gz"))) {
        found.push_back(entry.path());
      }
    }
    require(found.size() <= 1, "{}: it has {} files named *_{}.txt; keep one data set in a folder",
            path_.string(), found.size(), part);
    return found.empty() ? std::nullopt : std::optional(found.front());
  }

  [[nodiscard]] fs::path get(const std::string& part) const {
    if (const auto file = find(part)) return *file;
    fail("{}: it is a folder, but has no *_{}.txt as a TUDataset does", path_.string(), part);
  }

 private:
  fs::path path_;
};

using Fields = std::vector<std::string_view>;

/// Calls visit(fields, lines) for each line that is not blank. All must have as many fields as the
/// first, or `width` if that is given.
template <typename Visit>
void for_each_row(const fs::path& path, std::size_t width, const Visit& visit) {
  constexpr std::string_view kSeparators = ", \t";
  Input input = Input::open(path);
  Lines lines(input);
  Fields fields;
  for (std::string_view line; lines.next(line);) {
    fields.clear();
    for (std::size_t start = line.find_first_not_of(kSeparators); start < line.size();) {
      const std::size_t end = std::min(line.find_first_of(kSeparators, start), line.size());
      fields.push_back(line.substr(start, end - start));
      start = line.find_first_not_of(kSeparators, end);
    }
    if (fields.empty()) continue;
    if (width == 0) width = fields.size();
    if (fields.size() != width) {
      lines.fail("expected {}, but found {}", counted(width, "field"), fields.size());
    }
    visit(fields, lines);
  }
}

NodeId number_in(std::string_view field, std::int64_t least, std::int64_t most,
                 const Lines& lines) {
  const auto number = parse_integer(field);
  if (!number || *number < least || *number > most) {
    lines.fail("expected a whole number from {} to {}, but found {}", least, most, shown(field));
  }
  return static_cast<NodeId>(*number);
}

std::vector<NodeId> read_numbers(const fs::path& path, std::int64_t least, std::int64_t most) {
  std::vector<NodeId> numbers;
  for_each_row(path, 1, [&](const Fields& fields, const Lines& lines) {
    numbers.push_back(number_in(fields[0], least, most, lines));
  });
  return numbers;
}

void require_rows(const fs::path& path, std::int64_t rows, std::int64_t wanted, const char* what) {
  require(rows == wanted, "{}: it has {} for {}", path.string(), counted(rows, "row"),
          counted(wanted, what));
}

Csr one_in_each_row(std::vector<NodeId> columns) {
  Csr csr{std::ssize(columns), std::ranges::max(columns) + std::int64_t{1}};
  for (std::int64_t row = 1; row <= csr.rows; ++row) csr.offsets.push_back(row);
  csr.indices = std::move(columns);
  return csr;
}

Subgraphs graphs_of(std::vector<NodeId> graph_of_node, const fs::path& path) {
  require(!graph_of_node.empty(), "{}: it holds no nodes", path.string());
  const NodeId count = std::ranges::max(graph_of_node);
  require(count <= std::ssize(graph_of_node), "{}: it names graph {}, but has only {}",
          path.string(), count, counted(std::ssize(graph_of_node), "node"));
  for (NodeId& graph : graph_of_node) --graph;
  return {positional_names(count, 1), transpose(one_in_each_row(std::move(graph_of_node)).view())};
}

HostMatrix<> read_attributes(const fs::path& path) {
  HostMatrix<> attributes;
  for_each_row(path, 0, [&](const Fields& fields, const Lines& lines) {
    for (const std::string_view field : fields) {
      const auto value = static_cast<float>(parse_real(field).value_or(NAN));
      if (!std::isfinite(value)) lines.fail("expected a finite number, but found {}", shown(field));
      attributes.values.push_back(value);
    }
    attributes.cols = std::ssize(fields);
    ++attributes.rows;
  });
  return attributes;
}

/// As in PyG, each column is one-hot from its least label, and they stand side by side. A single
/// column with no negative label starts at 0, so that its meaning is the same in every folder.
void add_node_labels(const fs::path& path, GraphCollection& collection) {
  HostMatrix<NodeId> labels;
  for_each_row(path, 0, [&](const Fields& fields, const Lines& lines) {
    for (const std::string_view field : fields) {
      labels.values.push_back(number_in(field, -kLargestNumber, kLargestNumber, lines));
    }
    labels.cols = std::ssize(fields);
    ++labels.rows;
  });
  require_rows(path, labels.rows, collection.edges.list.nodes, "node");
  Csr features{labels.rows, 0};
  for (std::int64_t col = 0; col < labels.cols; ++col) {
    std::int64_t least = labels.cols == 1 ? 0 : kLargestNumber;
    std::int64_t most = -kLargestNumber;
    for (std::int64_t row = 0; row < labels.rows; ++row) {
      least = std::min<std::int64_t>(least, labels(row, col));
      most = std::max<std::int64_t>(most, labels(row, col));
    }
    require(features.cols + most - least < kWidestOneHot,
            "{}: labels from {} to {} would make over {} one-hot features", path.string(), least,
            most, kWidestOneHot);
    for (std::int64_t row = 0; row < labels.rows; ++row) {
      labels(row, col) = static_cast<NodeId>(features.cols + labels(row, col) - least);
    }
    features.cols += most - least + 1;
    FeatureColumn& column = collection.label_columns.emplace_back();
    column.name = fmt::format("node label {}", col + 1);
    for (std::int64_t label = least; label <= most; ++label) {
      column.categories.push_back(std::to_string(label));
    }
  }
  for (std::int64_t row = 1; row <= labels.rows; ++row)
    features.offsets.push_back(row * labels.cols);
  features.indices = std::move(labels.values);
  collection.features = std::move(features);
}

void add_features(const Folder& folder, GraphCollection& collection) {
  const NodeId nodes = collection.edges.list.nodes;
  const auto attributes = folder.find("node_attributes");
  if (const auto path = folder.find("node_labels")) {
    add_node_labels(*path, collection);
    if (attributes) collection.edges.notes.emplace_back("node attributes left unused");
  } else if (attributes) {
    HostMatrix<> values = read_attributes(*attributes);
    require_rows(*attributes, values.rows, nodes, "node");
    collection.features = std::move(values);
  } else {
    collection.features = HostMatrix<>{nodes, 1, std::vector<float>(nodes, 1)};
  }
}

Labels read_graph_labels(const fs::path& path, const Names& graphs) {
  NodeValues values{path.string()};
  for (const NodeId label : read_numbers(path, -kLargestNumber, kLargestNumber)) {
    values.rows.push_back({std::to_string(values.rows.size() + 1), std::to_string(label)});
  }
  require_rows(path, std::ssize(values.rows), std::ssize(graphs), "graph");
  return to_labels(values, graphs);
}

}  // namespace

GraphCollection read_tu_folder(const fs::path& path, bool directed) {
  const Folder folder(path);
  const fs::path adjacency = folder.get("A");
  const fs::path indicator = folder.get("graph_indicator");
  const std::vector<NodeId> graph_of_node = read_numbers(indicator, 1, kLargestNumber);
  const auto nodes = static_cast<NodeId>(graph_of_node.size());
  // One by one: GCC 12 destroys nested braces twice if a later initializer throws.
  GraphCollection collection;
  collection.graphs = graphs_of(graph_of_node, indicator);
  collection.edges.file = path.string();
  collection.edges.list.nodes = nodes;
  collection.edges.list.directed = directed;
  collection.edges.names = positional_names(nodes, 1);
  for_each_row(adjacency, 2, [&](const Fields& fields, const Lines& lines) {
    const NodeId source = number_in(fields[0], 1, nodes, lines) - 1;
    const NodeId target = number_in(fields[1], 1, nodes, lines) - 1;
    if (graph_of_node[source] != graph_of_node[target]) {
      lines.fail("the edge joins graphs {} and {}", graph_of_node[source], graph_of_node[target]);
    }
    collection.edges.list.sources.push_back(source);
    collection.edges.list.targets.push_back(target);
  });
  if (folder.find("edge_labels") || folder.find("edge_attributes")) {
    collection.edges.notes.emplace_back("edge labels and attributes left unused");
  }
  add_features(folder, collection);
  if (const auto labels = folder.find("graph_labels")) {
    collection.labels = read_graph_labels(*labels, collection.graphs.names);
  }
  return collection;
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
    if (const auto file = Folder(folder).find(part)) files.push_back(*file);
  }
  return files;
}

}  // namespace hopvec::io
