#include "host/model/link_scorer.hpp"

#include <algorithm>
#include <numeric>

#include "hopvec/ops/candidates.hpp"
#include "host/graph/entries.hpp"
#include "host/model/model_data.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

template <typename T>
void sort_distinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

Matrix<> gathered(Context& context, MatrixView<const float> table,
                  const std::vector<NodeId>& rows) {
  Matrix<> out(context, std::ssize(rows), table.cols);
  gather_rows(context, table, Buffer<NodeId>(context, rows).view(), out.view());
  return out;
}

}  // namespace

std::vector<Link> links_of(const Graph& graph, NodeId left_nodes, std::vector<float>* weights) {
  std::vector<Link> links;
  for_each_entry(graph.outgoing(), [&](NodeId head, NodeId tail, float weight) {
    if (weight == 0 || (!graph.directed() && tail < head)) return;
    require(left_nodes == 0 || (head < left_nodes && tail >= left_nodes),
            "the edge from {} to {} does not lead from one of the {} left nodes to a right one",
            head, tail, left_nodes);
    links.push_back({head, 0, tail});
    if (weights != nullptr && graph.weighted()) weights->push_back(weight);
  });
  return links;
}

std::vector<Link> links_of(const Triples& triples) {
  std::vector<Link> links(triples.heads.size());
  require(triples.relations.size() == links.size() && triples.tails.size() == links.size(),
          "the triples have {} heads, {} relations and {} tails", links.size(),
          triples.relations.size(), triples.tails.size());
  for (std::size_t i = 0; i < links.size(); ++i) {
    links[i] = {triples.heads[i], triples.relations[i], triples.tails[i]};
  }
  sort_distinct(links);
  return links;
}

KnownAnswers::KnownAnswers(const LinkSpace& space, std::span<const Question> questions,
                           std::span<const Link> links)
    : questions_(questions.begin(), questions.end()) {
  sort_distinct(questions_);
  answers_.resize(questions_.size());
  std::vector<std::size_t> starts(space.nodes + 1);
  for (const Question& question : questions_) ++starts[question.node + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto add = [&](const Question& question, NodeId answer) {
    const auto last = questions_.begin() + starts[question.node + 1];
    const auto found = std::lower_bound(questions_.begin() + starts[question.node], last, question);
    if (found != last && *found == question) answers_[found - questions_.begin()].push_back(answer);
  };
  for (const auto& [head, relation, tail] : links) {
    for (const bool for_head : {false, true}) {
      if (!for_head || space.symmetric) add({head, relation, for_head}, tail);
      if (for_head || space.symmetric) add({tail, relation, for_head}, head);
    }
  }
  for (std::size_t i = 0; i < questions_.size(); ++i) {
    if (!space.loops && space.left_nodes == 0) answers_[i].push_back(questions_[i].node);
    sort_distinct(answers_[i]);
  }
}

std::span<const NodeId> KnownAnswers::to(const Question& question) const {
  return answers_[std::ranges::lower_bound(questions_, question) - questions_.begin()];
}

struct LinkScorer::Asked {
  std::size_t first;
  std::int64_t count;
  NodeId first_candidate;
  CandidateSearch search;
};

LinkScorer::LinkScorer(Context& context, const LinkSpace& space, Decoder decoder,
                       MatrixView<const float> nodes, MatrixView<const float> relations)
    : context_(context),
      space_(space),
      decoder_(decoder),
      nodes_(nodes),
      relations_(context, relations),
      scale_(decoder == Decoder::TransE ? 2 : 1) {
  if (nodes.device == context.device() && !has_unit_rows(decoder)) return;
  own_nodes_ = Matrix<>(context, nodes);
  nodes_ = own_nodes_.view();
  if (has_unit_rows(decoder)) activate(context, {.normalize = true}, own_nodes_.view());
}

void LinkScorer::for_each_run(std::span<const Question> questions, const KnownAnswers* known,
                              std::int64_t results, const std::function<void(Asked&)>& answer) {
  constexpr std::int64_t kMostValues = 1 << 22;
  for (std::size_t first = 0; first < questions.size();) {
    const bool for_head = questions[first].for_head;
    const NodeId first_candidate = space_.first_candidate(for_head);
    std::vector<NodeId> nodes;
    std::vector<NodeId> relations;
    Csr excluded;
    for (const Question& question : questions.subspan(first)) {
      const std::int64_t values =
          std::ssize(nodes) * (nodes_.cols + results) + excluded.offsets.back();
      if (question.for_head != for_head || values > kMostValues) break;
      nodes.push_back(question.node);
      relations.push_back(question.relation);
      for (const NodeId node : known == nullptr ? std::span<const NodeId>() : known->to(question)) {
        excluded.indices.push_back(node - first_candidate);
      }
      excluded.offsets.push_back(std::ssize(excluded.indices));
    }
    Matrix<> queries = gathered(context_, nodes_, nodes);
    if (has_relations(decoder_)) {
      const Matrix<> ends = std::exchange(queries, {context_, queries.rows(), queries.cols()});
      const Matrix<> applied = gathered(context_, relations_.view(), relations);
      const kernels::Related related{decoder_, for_head ? -1.0F : 1.0F, ends.view(),
                                     applied.view()};
      run_step(context_, kernels::ComposeQueries{related.items(), related, queries.view()});
    }
    const Buffer<std::int64_t> offsets(context_, excluded.offsets);
    const Buffer<NodeId> indices(context_, excluded.indices);
    const auto candidates = nodes_.row_block(first_candidate, space_.candidates(for_head));
    Asked asked{first,
                queries.rows(),
                first_candidate,
                {queries.view(),
                 candidates,
                 {queries.rows(), candidates.rows, indices.size(), offsets.data(), indices.data(),
                  nullptr, context_.device()}}};
    answer(asked);
    first += nodes.size();
  }
}

// For a unit vector c, -|q - c|^2 = 2 q . c - |q|^2 - 1.
std::vector<float> LinkScorer::offsets(MatrixView<const float> queries) {
  std::vector<float> result(queries.rows);
  if (decoder_ != Decoder::TransE) return result;
  const HostMatrix<> rows = to_host(context_, queries);
  for (std::int64_t i = 0; i < rows.rows; ++i) {
    const float* row = rows.view().row(i);
    result[i] = static_cast<float>(-std::inner_product(row, row + rows.cols, row, 1.0));
  }
  return result;
}

std::vector<float> LinkScorer::scores(std::span<const Link> links) {
  std::vector<Question> questions;
  for (const Link& link : links) questions.push_back({link.head, link.relation});
  std::vector<float> result;
  for_each_run(questions, nullptr, nodes_.cols, [&](Asked& asked) {
    std::vector<NodeId> tails;
    for (const Link& link : links.subspan(asked.first, asked.count)) tails.push_back(link.tail);
    const HostMatrix<> queries = to_host(context_, asked.search.queries);
    const HostMatrix<> ends = to_host(context_, gathered(context_, nodes_, tails).view());
    const std::vector<float> added = offsets(queries.view());
    for (std::int64_t i = 0; i < asked.count; ++i) {
      const float* query = queries.view().row(i);
      const double dot = std::inner_product(query, query + ends.cols, ends.view().row(i), 0.0);
      result.push_back(static_cast<float>(scale_ * dot + added[i]));
    }
  });
  return result;
}

std::vector<double> LinkScorer::ranks(std::span<const Question> questions,
                                      std::span<const NodeId> answers, const KnownAnswers& known) {
  std::vector<double> result(questions.size());
  for_each_run(questions, &known, 0, [&](Asked& asked) {
    std::vector<NodeId> targets;
    for (const NodeId answer : answers.subspan(asked.first, asked.count)) {
      targets.push_back(answer - asked.first_candidate);
    }
    Buffer<double> places(context_, asked.count);
    rank_targets(context_, asked.search, Buffer<NodeId>(context_, targets).view(), places.view(),
                 Ties::Mean);
    copy(context_, places.view(), Span<double>{&result[asked.first], asked.count});
  });
  return result;
}

void LinkScorer::best(std::span<const Question> questions, const KnownAnswers& known,
                      std::int64_t k, const TakeBest& take) {
  k = std::min<std::int64_t>(k, space_.nodes);
  for_each_run(questions, &known, k, [&](Asked& asked) {
    Matrix<NodeId> placed_answers(context_, asked.count, k);
    Matrix<> placed_scores(context_, asked.count, k);
    top_k(context_, asked.search, placed_answers.view(), placed_scores.view());
    HostMatrix<NodeId> answers = to_host(context_, placed_answers.view());
    HostMatrix<> values = to_host(context_, placed_scores.view());
    const std::vector<float> added = offsets(asked.search.queries);
    for (std::int64_t i = 0; i < asked.count; ++i) {
      std::int64_t count = 0;
      for (; count < k && answers(i, count) != kNoNode; ++count) {
        answers(i, count) += asked.first_candidate;
        values(i, count) = scale_ * values(i, count) + added[i];
      }
      take(asked.first + i, std::span(&answers(i, 0), count), std::span(&values(i, 0), count));
    }
  });
}

}  // namespace hopvec
