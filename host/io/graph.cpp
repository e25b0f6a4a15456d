#include "host/io/graph.hpp"

#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"

namespace hopvec::io {
namespace {

void adopt_nodes(NamedEdges& edges, const NamedRows& features) {
  const std::int64_t rows = std::ssize(features.names);
  // Two matrices pair row by row, whatever --count-from calls the rows.
  if (features.positional && edges.positional && !edges.bipartite && rows == edges.list.nodes)
    return;
  check_origin(edges.origin_in_doubt, features.file, features.names);
  std::vector<NodeId> ids(edges.names.size());
  for_each_item(std::ssize(ids), [&](std::int64_t node) {
    const std::string& name = edges.names[node];
    const bool in_place = node < rows && features.names[node] == name;
    const auto id = in_place ? static_cast<NodeId>(node) : find_name(features.names, name);
    if (!id && features.positional) {
      fail(
          "{} has the node {}, but {} holds no names, so its rows are the nodes \"0\" to \"{}\"; "
          "number the nodes from 0, or give the features as a table with a name on each row",
          edges.file, shown(name), features.file, rows - 1);
    }
    if (!id)
      fail("{} has the node {}, but {} has no row for it", edges.file, shown(name), features.file);
    ids[node] = *id;
  });
  const std::int64_t added = rows - edges.list.nodes;
  if (added == 0) return;
  require(!edges.positional, "{} is a matrix of {}, but {} has {}", edges.file,
          counted(edges.list.nodes, "node"), features.file, counted(rows, "row"));
  for_each_item(std::ssize(edges.list.sources), [&](std::int64_t edge) {
    edges.list.sources[edge] = ids[edges.list.sources[edge]];
    edges.list.targets[edge] = ids[edges.list.targets[edge]];
  });
  edges.list.nodes = static_cast<NodeId>(rows);
  const auto extra = std::ranges::mismatch(features.names, edges.names).in1;
  edges.notes.push_back(fmt::format("{} with features but no edge, such as {}",
                                    counted(added, "node"), shown(*extra)));
  reserve_on_threads(edges.names, rows);
  edges.names = features.names;
}

}  // namespace

NamedGraph build_graph(NamedEdges edges, const RowReader& read_features,
                       const std::optional<MadeGraph>& made) {
  NamedGraph read{.positional = edges.positional, .origin_in_doubt = edges.origin_in_doubt};
  if (read_features) {
    NamedRows features = read_features(edges.names);
    adopt_nodes(edges, features);
    read.data.features = std::move(features.values);
  }
  const NodeId left = read.left_nodes = edges.bipartite ? count_left_nodes(edges) : 0;
  if (left > 0 && left < edges.list.nodes) {
    edges.notes.push_back(fmt::format("two sides, {} named like {} and {} like {}",
                                      counted(left, "node"), shown(edges.names[0]),
                                      edges.list.nodes - left, shown(edges.names[left])));
  }
  const Graph& graph = read.data.graph = made ? made->graph : Graph(edges.list);
  read.names = std::move(edges.names);
  read.notes = std::move(edges.notes);
  read.duplicates = (made ? made->listed_edges : std::ssize(edges.list.sources)) - graph.edges();
  read.summary =
      fmt::format("{}: {}, {}, {} merged, {}", edges.file, counted(graph.nodes(), "node"),
                  counted(graph.edges(), graph.directed() ? "directed edge" : "undirected edge"),
                  counted(read.duplicates, "duplicate"), counted(graph.self_loops(), "self-loop"));
  for (const std::string& note : read.notes) read.summary += "; " + note;
  return read;
}

NamedGraph read_graph(const std::filesystem::path& path, const GraphOptions& options,
                      const RowReader& read_features) {
  Input input = Input::open(path);
  return build_graph(read_edges(input, options), read_features);
}

}  // namespace hopvec::io
