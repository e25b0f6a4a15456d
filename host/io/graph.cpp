#include "host/io/graph.hpp"

#include "host/io/text.hpp"
#include "host/model/link_scorer.hpp"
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

/// Two relations between one pair are two edges.
void take_triples(NamedEdges& edges, NamedGraph& read) {
  read.data.triples = {std::move(edges.list.sources), std::move(edges.details.relations),
                       std::move(edges.list.targets)};
  read.relation_names = std::move(edges.details.relation_names);
  const std::int64_t distinct = std::ssize(links_of(read.data.triples));
  read.duplicates = std::ssize(read.data.triples.heads) - distinct;
  read.summary = fmt::format("{}: {}, {} of {}, {} merged", edges.file,
                             counted(std::ssize(read.names), "node"), counted(distinct, "triple"),
                             counted(std::ssize(read.relation_names), "relation"),
                             counted(read.duplicates, "duplicate"));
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
  const NodeId left = read.data.left_nodes = edges.bipartite ? count_left_nodes(edges) : 0;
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
  if (!edges.details.times.empty()) {
    read.timed = {edges.list.sources, edges.details.relations, edges.list.targets};
    read.timed.relations.resize(edges.details.times.size());
    read.times = std::move(edges.details.times);
  }
  if (!edges.details.relations.empty()) take_triples(edges, read);
  for (const std::string& note : read.notes) read.summary += "; " + note;
  return read;
}

NamedGraph read_graph(const std::filesystem::path& path, const GraphOptions& options,
                      const RowReader& read_features) {
  Input input = Input::open(path);
  return build_graph(read_edges(input, options), read_features);
}

}  // namespace hopvec::io
