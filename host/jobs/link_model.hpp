// What recommend and score share: a saved model's vectors, and a file's links among its names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/jobs/run_flags.hpp"
#include "host/jobs/saved_model.hpp"
#include "host/model/link_scorer.hpp"

namespace hopvec::jobs {

/// 0 unless the names are those of two sides.
NodeId count_left(const std::vector<std::string>& names);

/// For each of `names`, its place among `known`, or kNoNode.
std::vector<NodeId> places_among(std::span<const std::string> names,
                                 std::span<const std::string> known);

/// The file's edges in order, with each node at its entry of `places`. Throws Error, with the line,
/// on a relation that is not among `relations`, unless those are empty.
std::vector<Link> placed_links(const io::NamedEdges& edges, std::span<const NodeId> places,
                               std::span<const std::string> relations);

/// Throws Error, with the line, on the first end that has no place.
void require_known_ends(const io::NamedEdges& edges, std::span<const Link> links);

Flag score_flag(std::optional<bool>& by_dot);
/// That of the relations, if there are any.
Decoder decoder_for(std::optional<Decoder> of_relations, std::optional<bool> by_dot);

class LinkModel {
 public:
  FlagGroup group(std::string title);
  FlagGroup layouts() { return layout_group({&nodes_.features}); }
  [[nodiscard]] std::vector<std::string> inputs() const {
    return {file_.path, nodes_.features.path};
  }

  /// Loads it, and sets the flags to read links as its training did.
  void open(GraphFlags& graph);
  /// Whether it has no vectors until it is given a graph.
  [[nodiscard]] bool needs_graph() const { return model_.value().inductive(); }
  /// Returns that graph's links.
  std::vector<Link> embed(const GraphFlags& graph, const RunFlags& run, Report& report);
  /// Puts those of `edges`' nodes that are new, and on the left if there are sides, before the
  /// others. Each is the mean of its known neighbours.
  void add_new_nodes(const io::NamedEdges& edges);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Empty unless it is for triples.
  [[nodiscard]] const std::vector<std::string>& relations() const { return relations_; }
  [[nodiscard]] LinkScorer scorer(Context& context) const;

  LinkSpace space;

 private:
  ModelFile file_;
  NodeFlags nodes_;
  std::optional<bool> by_dot_;
  std::optional<Model> model_;
  std::vector<std::string> names_;
  std::vector<std::string> relations_;
  HostMatrix<> made_;  ///< Unless the model's table will do.
  MatrixView<const float> vectors_;
};

}  // namespace hopvec::jobs
