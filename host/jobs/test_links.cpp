#include "host/jobs/test_links.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/text.hpp"
#include "host/jobs/link_model.hpp"

namespace hopvec::jobs {
namespace {

Link as_stored(const LinkSpace& space, Link link) {
  if (!space.loops) link.relation = 0;
  if (space.symmetric && link.tail < link.head) std::swap(link.head, link.tail);
  return link;
}

/// Sorted, and each once. Names that the graph lacks are numbered after its nodes.
std::vector<Link> read_links(const TableFile& file, GraphFlags flags, const LoadedData& loaded,
                             const LinkSpace& space) {
  std::tie(flags.path, flags.given) = std::tie(file.path, file.given);
  flags.weighted = false;
  flags.options.weight_column = flags.options.time_column = "";
  flags.options.bipartite = space.left_nodes > 0;
  flags.options.known_relations = loaded.relation_names;
  const io::NamedEdges edges = flags.list();
  std::vector<NodeId> places = places_among(edges.names, loaded.names);
  NodeId next = space.nodes;
  for (NodeId& place : places) place = place == kNoNode ? next++ : place;
  std::vector<Link> links =
      placed_links(edges, places, flags.options.typed ? loaded.relation_names : io::Names());
  const auto is_seen = [&](const Link& link) {
    return std::max(link.head, link.tail) < space.nodes;
  };
  require(std::ranges::any_of(links, is_seen),
          "{}: none of its edges joins two nodes of the graph; its first is from {} to {}",
          edges.place_of(0), io::shown(edges.names[edges.list.sources[0]]),
          io::shown(edges.names[edges.list.targets[0]]));
  for (Link& link : links) link = as_stored(space, link);
  std::ranges::sort(links);
  links.erase(std::ranges::unique(links).begin(), links.end());
  return links;
}

/// Returns how many links had one.
std::int64_t forget_unseen_ends(std::vector<Link>& links, NodeId nodes) {
  std::int64_t count = 0;
  for (Link& link : links) {
    count += std::max(link.head, link.tail) >= nodes ? 1 : 0;
    for (NodeId* end : {&link.head, &link.tail}) *end = *end < nodes ? *end : kNoNode;
  }
  return count;
}

/// A link that is listed again dates from its first time.
std::vector<double> times_of(const std::vector<Link>& links, const LoadedData& loaded,
                             const LinkSpace& space) {
  std::vector<double> times(links.size(), INFINITY);
  const auto& [heads, relations, tails] = loaded.timed;
  for (std::size_t edge = 0; edge < heads.size(); ++edge) {
    const Link link = as_stored(space, {heads[edge], relations[edge], tails[edge]});
    const auto found = std::ranges::lower_bound(links, link);
    if (found == links.end() || *found != link) continue;
    times[found - links.begin()] = std::min(times[found - links.begin()], loaded.times[edge]);
  }
  return times;
}

void hold_out(const std::vector<bool>& held, const std::vector<float>& weights,
              analysis::LinkParts& parts, Dataset& data) {
  const std::vector<Link> all = std::exchange(parts.train, {});
  EdgeList edges{.nodes = data.graph.nodes(), .directed = data.graph.directed()};
  std::vector<NodeId> relations;
  for (std::size_t i = 0; i < all.size(); ++i) {
    (held[i] ? parts.test : parts.train).push_back(all[i]);
    if (held[i]) continue;
    edges.sources.push_back(all[i].head);
    edges.targets.push_back(all[i].tail);
    relations.push_back(all[i].relation);
    if (!weights.empty()) edges.weights.push_back(weights[i]);
  }
  data.graph = Graph(edges);
  data.triples = {std::move(edges.sources), std::move(relations), std::move(edges.targets)};
}

}  // namespace

std::vector<Flag> TestFlags::flags(GraphFlags& graph) {
  return {test.flag(), filter.flag(",--valid"),
          text_flag("--time-column", "COLUMN", "Hold out the latest edges, by this column",
                    graph.options.time_column)};
}

analysis::LinkParts TestFlags::split(const GraphFlags& graph, LoadedData& loaded, double share,
                                     std::uint64_t seed, Report& report) const {
  Dataset& data = loaded.data;
  const bool typed = graph.options.typed;
  analysis::LinkParts parts{LinkSpace::of(data, typed)};
  const LinkSpace& space = parts.space;
  std::vector<float> weights;
  parts.train = typed ? links_of(data.triples) : links_of(data.graph, data.left_nodes, &weights);
  require(!parts.train.empty(), "{}: it holds no edges", graph.path);
  if (!test.empty()) {
    parts.test = read_links(test, graph, loaded, space);
  } else {
    hold_out(loaded.times.empty()
                 ? analysis::random_test(space, parts.train, share, seed)
                 : analysis::latest_test(times_of(parts.train, loaded, space), share),
             weights, parts, data);
  }
  const auto repeated = static_cast<std::int64_t>(std::erase_if(
      parts.test, [&](const Link& link) { return std::ranges::binary_search(parts.train, link); }));
  std::erase_if(parts.test, [&](const Link& link) { return !typed && link.head == link.tail; });
  require(!parts.test.empty(), "every test edge is also a training edge, or a self-loop");
  if (!filter.empty()) parts.others = read_links(filter, graph, loaded, space);
  std::erase_if(parts.others,
                [&](const Link& link) { return std::ranges::binary_search(parts.test, link); });
  forget_unseen_ends(parts.others, space.nodes);
  const std::int64_t unseen = forget_unseen_ends(parts.test, space.nodes);
  if (repeated > 0)
    say(fmt::format("left out {} that the training edges have too",
                    io::counted(repeated, "test edge")));
  if (unseen > 0)
    say(io::counted(unseen, "test edge") +
        " with a node that training lacks: such an answer is never found, and such a user gets no "
        "list");
  report.add("train_edges", std::ssize(parts.train));
  report.add("test_edges", std::ssize(parts.test));
  report.add("test_edges_in_training", repeated);
  report.add("test_edges_unseen", unseen);
  return parts;
}

}  // namespace hopvec::jobs
