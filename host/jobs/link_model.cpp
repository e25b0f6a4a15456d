#include "host/jobs/link_model.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "host/io/text.hpp"
#include "host/jobs/feature_file.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"

namespace hopvec::jobs {

NodeId count_left(const std::vector<std::string>& names) {
  const auto right = std::ranges::find_if_not(
      names, [](const std::string& name) { return name.starts_with(io::kLeft); });
  const auto is_right = [](const std::string& name) { return name.starts_with(io::kRight); };
  if (right == names.end() || !std::all_of(right, names.end(), is_right)) return 0;
  return static_cast<NodeId>(right - names.begin());
}

std::vector<NodeId> places_among(std::span<const std::string> names,
                                 std::span<const std::string> known) {
  std::unordered_map<std::string_view, NodeId> asked(names.size());
  for (NodeId place = 0; place < std::ssize(names); ++place) asked.emplace(names[place], place);
  std::vector<NodeId> places(names.size(), kNoNode);
  for (NodeId place = 0; place < std::ssize(known); ++place) {
    if (const auto found = asked.find(known[place]); found != asked.end())
      places[found->second] = place;
  }
  return places;
}

std::vector<Link> placed_links(const io::NamedEdges& edges, std::span<const NodeId> places,
                               std::span<const std::string> relations) {
  const io::EdgeDetails& details = edges.details;
  const std::vector<NodeId> numbers = places_among(details.relation_names, relations);
  std::vector<Link> links(edges.list.sources.size());
  for (std::size_t edge = 0; edge < links.size(); ++edge) {
    links[edge] = {places[edges.list.sources[edge]],
                   relations.empty() ? 0 : numbers[details.relations[edge]],
                   places[edges.list.targets[edge]]};
    if (links[edge].relation != kNoNode) continue;
    const std::string& name = details.relation_names[details.relations[edge]];
    fail("{}: the model was not trained on the relation {}{}", edges.place_of(edge),
         io::shown(name), suggestion(name, {relations.begin(), relations.end()}));
  }
  return links;
}

void require_known_ends(const io::NamedEdges& edges, std::span<const Link> links) {
  for (std::size_t edge = 0; edge < links.size(); ++edge) {
    const bool is_head = links[edge].head == kNoNode;
    if (!is_head && links[edge].tail != kNoNode) continue;
    const std::string& name =
        edges.names[(is_head ? edges.list.sources : edges.list.targets)[edge]];
    const char* side = is_head ? "left node" : "right node";
    fail("{}: the model has no {} {}", edges.place_of(edge), edges.bipartite ? side : "node",
         io::shown(edges.bipartite ? io::without_side(name) : name));
  }
}

Flag score_flag(std::optional<bool>& by_dot) {
  return choice_flag<bool>("--score", "cosine (the default) or dot", by_dot, {"cosine", "dot"});
}

Decoder decoder_for(std::optional<Decoder> of_relations, std::optional<bool> by_dot) {
  if (of_relations && by_dot)
    throw UsageError("--score has no effect on triples, which their model scores");
  return of_relations.value_or(by_dot == true ? Decoder::Dot : Decoder::Cosine);
}

FlagGroup LinkModel::group(std::string title) {
  return {std::move(title),
          {required(file_.flag("A model that embed or train saved")), nodes_.features.flag(),
           nodes_.node_column_flag(), score_flag(by_dot_)}};
}

void LinkModel::open(GraphFlags& graph) {
  const Model& model = model_.emplace(file_.load(graph, nodes_));
  std::ignore = decoder_for(model.relation_decoder(), by_dot_);
  names_ = model.names().nodes;
  const NodeId left = count_left(names_);
  if (!graph.options.bipartite && left > 0) graph.options.bipartite = true;
  if (model.inductive()) return;
  if (graph.options.bipartite.value_or(false) != (left > 0)) {
    throw UsageError(fmt::format("{} was trained on a graph with {}", file_.path,
                                 left > 0 ? "two sides" : "one side"));
  }
  graph.options.bipartite = left > 0;
  vectors_ = data_of(model).tensors->at(kLookupTable).view();
  if (names_.empty()) names_ = io::positional_names(vectors_.rows);
  relations_ = model.names().relations;
  if (relations_.empty()) relations_ = io::positional_names(model.relations().rows);
  graph.options.known_relations = relations_;
  const bool typed = graph.options.typed;
  space = {static_cast<NodeId>(vectors_.rows), left, !typed && left == 0 && graph.directed != true,
           typed};
}

std::vector<Link> LinkModel::embed(const GraphFlags& graph, const RunFlags& run, Report& report) {
  FeatureFile features(nodes_, model_.value());
  LoadedData loaded = graph.load(report, run, features.reader(run));
  const Model model = features.to_apply(model_.value());
  Context context = run.context();
  made_ = names_.empty() ? model.embed(context, loaded.data.graph, loaded.data.features)
                         : embed_by_name(context, model, loaded.data.graph, loaded.names);
  vectors_ = made_.view();
  names_ = std::move(loaded.names);
  space = LinkSpace::of(loaded.data, false);
  return links_of(loaded.data.graph, space.left_nodes);
}

void LinkModel::add_new_nodes(const io::NamedEdges& edges) {
  const std::vector<NodeId> places = places_among(edges.names, names_);
  std::vector<std::string> added;
  std::vector<NodeId> rows(places.size(), kNoNode);
  HostMatrix<> table{0, vectors_.cols};
  std::vector<double> totals;
  const auto add = [&](NodeId node, NodeId neighbor, float weight) {
    if (places[node] != kNoNode || places[neighbor] == kNoNode) return;
    if (rows[node] == kNoNode) {
      rows[node] = static_cast<NodeId>(table.rows++);
      added.push_back(edges.names[node]);
      totals.push_back(0);
      table.values.resize(table.rows * table.cols);
    }
    const double total = totals[rows[node]] += weight;
    const auto share = static_cast<float>(total > 0 ? weight / total : 0);
    for (std::int64_t c = 0; c < table.cols; ++c) {
      table(rows[node], c) += share * (vectors_.row(places[neighbor])[c] - table(rows[node], c));
    }
  };
  const EdgeList& list = edges.list;
  std::vector<std::tuple<NodeId, NodeId, float>> fresh;
  for (std::size_t edge = 0; edge < list.sources.size(); ++edge) {
    const NodeId source = list.sources[edge];
    const NodeId target = list.targets[edge];
    const float weight = list.weights.empty() ? 1 : list.weights[edge];
    if (places[source] == kNoNode) fresh.emplace_back(source, target, weight);
    if (places[target] == kNoNode && !edges.bipartite) fresh.emplace_back(target, source, weight);
  }
  // As in a graph, a repeated edge counts once, with its largest weight.
  std::ranges::sort(fresh, std::greater());
  const auto ends = [](const auto& edge) {
    return std::pair(std::get<0>(edge), std::get<1>(edge));
  };
  fresh.erase(std::ranges::unique(fresh, {}, ends).begin(), fresh.end());
  for (const auto& edge : fresh) std::apply(add, edge);
  if (added.empty()) return;
  say(io::counted(table.rows, "node") + " new to the model, and embedded from its links");
  space.nodes += static_cast<NodeId>(table.rows);
  if (space.left_nodes > 0) space.left_nodes += static_cast<NodeId>(table.rows);
  names_.insert(names_.begin(), added.begin(), added.end());
  table.values.insert(table.values.end(), vectors_.data, vectors_.row(vectors_.rows));
  table.rows = space.nodes;
  made_ = std::move(table);
  vectors_ = made_.view();
}

LinkScorer LinkModel::scorer(Context& context) const {
  const Model& model = model_.value();
  return {context, space, decoder_for(model.relation_decoder(), by_dot_), vectors_,
          model.relations()};
}

}  // namespace hopvec::jobs
