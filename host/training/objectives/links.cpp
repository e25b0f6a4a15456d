// The softmax of each link's end among a step's candidates. It gathers the rows that the batch
// lists, differentiates those, and adds their gradients back.
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "hopvec/ops/candidates.hpp"
#include "host/ops/dense.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/training/links/link_seeds.hpp"
#include "host/training/objectives/objective.hpp"

namespace hopvec {
namespace {

/// Minus the log of how often a step lists each node. With it, a softmax over the listed nodes
/// estimates that over all.
HostMatrix<> sampling_bias(const LinkStretch& stretch) {
  const auto& [links, negatives, typed] = stretch.layout;
  std::vector<double> counts(stretch.space.nodes,
                             static_cast<double>(negatives) / stretch.space.nodes);
  for (const Link& link : stretch.links) {
    for (const NodeId end : {link.head, link.tail}) {
      counts[end] += static_cast<double>(links) / static_cast<double>(stretch.links.size());
    }
  }
  auto bias = HostMatrix<>::zeros(stretch.space.nodes, 1);
  std::ranges::transform(counts, bias.values.begin(),
                         [](double count) { return -std::log(count); });
  return bias;
}

class LinkObjective final : public Objective {
 public:
  explicit LinkObjective(const TrainingSetup& setup)
      : context_(setup.context),
        job_(setup.job),
        decoder_(setup.method.decoder),
        ranking_(setup.method.ranking),
        layout_(setup.links->layout),
        groups_(setup.links->groups),
        steps_(setup.links->per_epoch),
        rows_(context_, layout_.rows(), embedding_width(setup.method.encoder)),
        norms_(context_, has_unit_rows(decoder_) ? layout_.nodes() : 0),
        losses_(context_, (layout_.typed ? 2 : 1) * layout_.links),
        totals_(context_, kTotals) {
    zero(context_, totals_.view());
    const auto* table = std::get_if<LookupEncoder>(&setup.method.encoder);
    const int sharers = table != nullptr && table->rounds == 0 ? job_.ranks() : 1;
    gradients_ = Matrix<>(context_, sharers * rows_.rows(), rows_.cols());
    if (sharers > 1) {
      std::vector<std::int64_t> starts(sharers + 1);
      for (int rank = 0; rank <= sharers; ++rank) starts[rank] = rank * rows_.rows();
      shares_.emplace(job_, starts);
      all_listed_ = Buffer<NodeId>(context_, std::vector(gradients_.rows(), kNoNode));
    }
    if (!layout_.typed) return;
    queries_ = Matrix<>(context_, 2 * layout_.links, rows_.cols());
    of_queries_ = Matrix<>(context_, queries_.rows(), queries_.cols());
    if (setup.links->takes_all_candidates()) return;
    std::vector<NodeId> places(queries_.rows());
    std::iota(places.begin(), places.end(), 0);
    places_ = Buffer<NodeId>(context_, places);
    node_bias_ = Matrix<>(context_, sampling_bias(*setup.links).view());
    bias_ = Buffer<float>(context_, layout_.nodes());
  }

  void differentiate(const Batch& batch, const Encoded& encoded, const Pass& /*pass*/) override {
    const MatrixView<float> gradients =
        shares_ ? shares_->own().of(gradients_.view()) : gradients_.view();
    const Share nodes{0, layout_.nodes()};
    const Epilogue to_unit{.normalize = true};
    gather_rows(context_, encoded.outputs.sources, batch.links, rows_.view());
    if (has_unit_rows(decoder_))
      activate(context_, to_unit, nodes.of(rows_.view()), {}, norms_.view());
    layout_.typed ? rank_triples(batch.links, gradients)
                  : rank_edges(batch.pairs.values, gradients);
    run_step(context_, kernels::AddLosses{kTotals, losses_.view(), totals_.data()});
    if (has_unit_rows(decoder_)) {
      activate_backward(context_, to_unit, nodes.of(rows_.view()), norms_.view(),
                        nodes.of(gradients), nodes.of(gradients));
    }
    changed_ = batch.links;
    if (shares_) {
      copy(context_, batch.links, shares_->own().of(all_listed_.view()));
      shares_->complete(context_, detail::bytes_of<std::byte>(
                                      as_matrix(all_listed_.view(), all_listed_.size(), 1)));
      shares_->complete(context_, detail::bytes_of<std::byte>(gradients_.view()));
      changed_ = all_listed_.view();
    }
    if (!encoded.zeroed) zero(context_, encoded.gradients.sources);
    add_rows(context_, gradients_.view(), changed_, encoded.gradients.sources);
  }

  [[nodiscard]] Span<const NodeId> changed_rows() const override { return changed_; }
  void set_temperature(float temperature) override { ranking_.temperature = temperature; }

  double end_epoch(int /*epoch*/) override {
    const std::vector<double> totals = to_host(context_, totals_.view());
    zero(context_, totals_.view());
    return job_.total(std::accumulate(totals.begin(), totals.end(), 0.0)) /
           static_cast<double>(steps_ * losses_.size() * job_.ranks());
  }
  TrainingState state() override { return {{"epoch_losses", summed(totals_.view())}}; }

 private:
  static constexpr std::int64_t kTotals = 64;

  [[nodiscard]] Share heads() const { return {0, layout_.links}; }
  [[nodiscard]] Share tails() const { return {layout_.links, layout_.links}; }
  [[nodiscard]] Share negatives() const { return {2 * layout_.links, layout_.negatives}; }

  void rank_edges(Span<const float> weights, MatrixView<float> gradients) {
    const MatrixView<const float> rows = rows_.view();
    candidate_softmax(context_,
                      {.queries = heads().of(rows),
                       .candidates = negatives().of(rows),
                       .positives = tails().of(rows),
                       .weights = weights},
                      {heads().of(gradients), negatives().of(gradients), tails().of(gradients)},
                      losses_.view(), {ranking_.temperature, groups_});
  }

  /// A link asks for its head, and then for its tail, so the answers are the first listed rows.
  /// Unless all nodes are candidates, the links' ends join the negatives: their rows are at hand,
  /// and a query's own node is its hardest rival.
  void rank_triples(Span<const NodeId> listed, MatrixView<float> gradients) {
    const MatrixView<const float> rows = rows_.view();
    const Share relations{layout_.nodes(), layout_.links};
    const auto for_both_ends = [&](const auto& run) {
      run(kernels::Related{decoder_, -1, tails().of(rows), relations.of(rows)}, heads(), tails());
      run(kernels::Related{decoder_, 1, heads().of(rows), relations.of(rows)}, tails(), heads());
    };
    for_both_ends([&](const kernels::Related& from, Share asked, Share /*given*/) {
      run_step(context_, kernels::ComposeQueries{from.items(), from, asked.of(queries_.view())});
    });
    const bool samples = bias_.size() > 0;
    const Share candidates = samples ? Share{0, layout_.nodes()} : negatives();
    if (samples) {
      gather_rows(context_, node_bias_.view(), candidates.of(listed),
                  as_matrix(bias_.view(), bias_.size(), 1));
    } else {
      zero(context_, gradients.row_block(0, candidates.first));
    }
    zero(context_, relations.of(gradients));
    candidate_softmax(context_,
                      {.queries = queries_.view(),
                       .candidates = candidates.of(rows),
                       .targets = samples ? places_.view() : listed.subspan(0, queries_.rows()),
                       .bias = bias_.view()},
                      {of_queries_.view(), candidates.of(gradients)}, losses_.view(),
                      {ranking_.temperature});
    for_both_ends([&](const kernels::Related& from, Share asked, Share given) {
      run_step(context_, kernels::DecomposeGradients{from.items(), from, ranking_.regularization,
                                                     asked.of(of_queries_.view()),
                                                     given.of(gradients), relations.of(gradients)});
    });
  }

  Context context_;
  Job& job_;
  Decoder decoder_;
  Ranking ranking_;
  kernels::LinkLayout layout_;
  int groups_;
  std::int64_t steps_;
  Matrix<> rows_;
  Buffer<float> norms_;
  Buffer<float> losses_;
  Buffer<double> totals_;
  Matrix<> gradients_;  ///< Of the rows. Ranks that each update a whole table exchange theirs.
  std::optional<SplitRows> shares_;
  Buffer<NodeId> all_listed_;
  Span<const NodeId> changed_;
  Matrix<> queries_;  ///< This and the rest are for triples.
  Matrix<> of_queries_;
  Buffer<NodeId> places_;
  Matrix<> node_bias_;
  Buffer<float> bias_;
};

}  // namespace

std::unique_ptr<Objective> make_link_objective(const TrainingSetup& setup) {
  return std::make_unique<LinkObjective>(setup);
}

}  // namespace hopvec
