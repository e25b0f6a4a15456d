// Scores links between embedded nodes, and searches for the best.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/dataset.hpp"
#include "hopvec/objective.hpp"

namespace hopvec {

/// A plain edge has the relation 0.
struct Link {
  NodeId head;
  NodeId relation;
  NodeId tail;

  friend auto operator<=>(const Link&, const Link&) = default;
};

/// Asks for one end of a link, given the other.
struct Question {
  NodeId node;
  NodeId relation = 0;
  bool for_head = false;

  friend auto operator<=>(const Question&, const Question&) = default;
};

/// The edges from left to right if there are two sides. Otherwise an undirected edge comes once,
/// from its lower node. One that weighs 0 is no edge.
std::vector<Link> links_of(const Graph& graph, NodeId left_nodes,
                           std::vector<float>* weights = nullptr);
/// In order, and each once.
std::vector<Link> links_of(const Triples& triples);

/// How links are read.
struct LinkSpace {
  NodeId nodes = 0;
  NodeId left_nodes = 0;  ///< With two sides, the first nodes are the heads and the rest the tails.
  bool symmetric = false;  ///< A link also answers for its reverse.
  bool loops = false;      ///< A node is its own candidate.

  static LinkSpace of(const Dataset& data, bool typed) {
    return {data.graph.nodes(), data.left_nodes,
            !typed && data.left_nodes == 0 && !data.graph.directed(), typed};
  }
  [[nodiscard]] NodeId first_candidate(bool for_head) const { return for_head ? 0 : left_nodes; }
  [[nodiscard]] NodeId candidates(bool for_head) const {
    return for_head && left_nodes > 0 ? left_nodes : nodes - first_candidate(for_head);
  }
};

/// What each of some questions leaves out: the answers that are known already.
class KnownAnswers {
 public:
  KnownAnswers(const LinkSpace& space, std::span<const Question> questions,
               std::span<const Link> links);

  /// Sorted, for one of those questions.
  [[nodiscard]] std::span<const NodeId> to(const Question& question) const;

 private:
  std::vector<Question> questions_;
  std::vector<std::vector<NodeId>> answers_;
};

class LinkScorer {
 public:
  /// The tables are on the host or the context's device, and must outlive it.
  LinkScorer(Context& context, const LinkSpace& space, Decoder decoder,
             MatrixView<const float> nodes, MatrixView<const float> relations = {});
  LinkScorer(Context& context, const LinkSpace& space, Decoder decoder, Matrix<> nodes)
      : LinkScorer(context, space, decoder, nodes.view()) {
    if (own_nodes_.rows() == 0) own_nodes_ = std::move(nodes);
  }

  /// Higher is likelier.
  [[nodiscard]] std::vector<float> scores(std::span<const Link> links);
  /// Each answer's place among those that are not known, from 1, and with ties at their mean.
  [[nodiscard]] std::vector<double> ranks(std::span<const Question> questions,
                                          std::span<const NodeId> answers,
                                          const KnownAnswers& known);

  using TakeBest = std::function<void(std::size_t question, std::span<const NodeId> answers,
                                      std::span<const float> scores)>;
  /// Gives `take` up to k answers that are not known, best first, for each question in turn.
  void best(std::span<const Question> questions, const KnownAnswers& known, std::int64_t k,
            const TakeBest& take);

 private:
  struct Asked;

  /// In runs that ask for the same end, and fit a small work space beside `results` for each.
  void for_each_run(std::span<const Question> questions, const KnownAnswers* known,
                    std::int64_t results, const std::function<void(Asked&)>& answer);
  /// What turns each query's dot products into the decoder's scores, once they are scaled.
  [[nodiscard]] std::vector<float> offsets(MatrixView<const float> queries);

  Context context_;
  LinkSpace space_;
  Decoder decoder_;
  Matrix<> own_nodes_;
  MatrixView<const float> nodes_;
  Matrix<> relations_;
  float scale_;
};

}  // namespace hopvec
