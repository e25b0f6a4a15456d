// DeepWalk and node2vec on whole tables. Each step makes a batch of walks and trains on it.
#include <algorithm>
#include <cmath>

#include "hopvec/ops/skipgram.hpp"
#include "host/ops/dense.hpp"
#include "host/training/batches/noise.hpp"
#include "host/training/skipgram/corpus.hpp"
#include "host/training/skipgram/partition_plan.hpp"

namespace hopvec {
namespace {

class SkipGramTraining final : public Training {
 public:
  SkipGramTraining(const TrainingSetup& setup, const WalkSimilarity& similarity, int dimensions,
                   const WalksAndNoise& source)
      : context_(setup.context),
        noise_(source.noise),
        negatives_(setup.method.negatives),
        embeddings_(context_, noise_.nodes(), dimensions),
        contexts_(context_, noise_.nodes(), dimensions),
        totals_(context_, 2),
        corpus_(setup, context_, source.plan,
                whole_table_batch(context_.device(), noise_.nodes(), similarity)) {
    fill_uniform(context_, embeddings_.view(),
                 kFirstScale / std::sqrt(static_cast<float>(dimensions)), {setup.options.seed});
    zero(context_, contexts_.view());
    zero(context_, totals_.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return corpus_.steps(); }

  void step(std::int64_t number) override {
    const auto [walks, first_walk, window, seed] = corpus_.walks_of(number);
    const double rate = corpus_.rate_at(static_cast<double>(first_walk));
    skipgram_update(context_, walks, noise_, embeddings_.view(), contexts_.view(), totals_.view(),
                    {.window = window,
                     .negatives = negatives_,
                     .learning_rate = static_cast<float>(rate),
                     .learning_rate_drop = static_cast<float>(corpus_.rate_drop()),
                     .seed = seed,
                     .first_walk = first_walk});
  }

  double end_epoch(int /*epoch*/) override {
    const std::vector<double> totals = to_host(context_, totals_.view());
    zero(context_, totals_.view());
    return totals[0] / std::max(totals[1], 1.0);
  }

  TrainingState state() override {
    return {{"embeddings", embeddings_.view()},
            {"contexts", contexts_.view()},
            {"epoch_totals", totals_.view()}};
  }
  void start_from(const StartingRows& rows) override { rows.write(context_, embeddings_.view()); }

  /// The device may have no memory to spare for the blend but that of the walks.
  HostMatrix<> embeddings() override {
    static_assert(sizeof(NodeId) == sizeof(float));
    const MatrixView<NodeId> walks = corpus_.room();
    const Span<float> room{reinterpret_cast<float*>(walks.data), walks.rows * walks.cols,
                           context_.device()};
    auto on_host = HostMatrix<>::zeros(embeddings_.rows(), embeddings_.cols());
    for (std::int64_t first = 0; first < std::ssize(on_host.values); first += room.size) {
      const std::int64_t count = std::min(room.size, std::ssize(on_host.values) - first);
      const auto part = [&](MatrixView<float> table) {
        return MatrixView<float>{table.data + first, 1, count, count, table.device};
      };
      blend(part(embeddings_.view()), part(contexts_.view()), as_matrix(room, 1, count));
      copy(context_, as_matrix(room, 1, count), part(on_host.view()));
    }
    return on_host;
  }

  Matrix<>* last_table() override {
    blend(embeddings_.view(), contexts_.view(), embeddings_.view());
    return &embeddings_;
  }

 private:
  void blend(MatrixView<const float> embeddings, MatrixView<const float> contexts,
             MatrixView<float> out) {
    scaled_sum(context_, 1 - kContextShare, embeddings, kContextShare, contexts, out);
  }

  Context context_;
  NodeDistribution noise_;
  int negatives_;
  Matrix<> embeddings_;
  Matrix<> contexts_;
  Buffer<double> totals_;
  Corpus corpus_;
};

}  // namespace

std::unique_ptr<Training> make_skipgram_training(const TrainingSetup& setup) {
  if (const auto plan = plan_partitions(setup)) return make_partitioned_training(setup, *plan);
  const auto& similarity = std::get<WalkSimilarity>(setup.method.similarity);
  return std::make_unique<SkipGramTraining>(
      setup, similarity, std::get<LookupEncoder>(setup.method.encoder).dimensions,
      plan_walks_and_noise(setup.context, setup.data.graph, similarity.bias));
}

}  // namespace hopvec
