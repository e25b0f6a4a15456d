// DeepWalk and node2vec. Each step makes a batch of walks and trains on it, so the corpus is never
// held. The learning rate falls linearly over the whole run, as in word2vec.
#include <algorithm>
#include <cmath>
#include <utility>

#include "hopvec/ops/skipgram.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/require.hpp"
#include "host/training/noise.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "host/training/skipgram/skipgram.hpp"
#include "host/training/training.hpp"
#include "kernels/common/scalar.hpp"

namespace hopvec {
namespace {

class SkipGramTraining final : public Training {
 public:
  SkipGramTraining(const TrainingSetup& setup, const WalkSimilarity& similarity, int dimensions,
                   const WalksAndNoise& source)
      : context_(setup.context),
        plan_(source.plan),
        noise_(source.noise),
        walks_per_epoch_(std::int64_t{plan_.nodes()} * similarity.walks_per_node),
        first_rate_(setup.method.optimizer.learning_rate),
        rate_drop_(first_rate_ * (1 - kFinalRateShare) / static_cast<double>(walks_per_epoch_) /
                   setup.method.epochs),
        options_{.window = std::min(similarity.window, similarity.walk_length - 1),
                 .negatives = setup.method.negatives,
                 .seed = setup.options.seed},
        embeddings_(context_, plan_.nodes(), dimensions),
        contexts_(context_, plan_.nodes(), dimensions),
        totals_(context_, 2) {
    require(std::isfinite(first_rate_) && first_rate_ > 0,
            "the learning rate must be finite and positive, not {}", first_rate_);
    walks_ =
        Matrix<NodeId>(context_, whole_table_batch(context_.device(), plan_.nodes(), similarity),
                       similarity.walk_length);
    fill_uniform(context_, embeddings_.view(),
                 kFirstScale / std::sqrt(static_cast<float>(dimensions)), {options_.seed});
    zero(context_, contexts_.view());
    zero(context_, totals_.view());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override {
    return kernels::ceil_div(walks_per_epoch_, walks_.rows());
  }

  void step(std::int64_t number) override {
    const std::int64_t done_in_epoch = number % steps_per_epoch() * walks_.rows();
    const std::int64_t first_walk = number / steps_per_epoch() * walks_per_epoch_ + done_in_epoch;
    const auto walks =
        walks_.view().row_block(0, std::min(walks_.rows(), walks_per_epoch_ - done_in_epoch));
    random_walks(context_, plan_, walks, {.seed = options_.seed, .first_walk = first_walk});
    SkipGramOptions options = options_;
    options.first_walk = first_walk;
    options.learning_rate =
        static_cast<float>(first_rate_ - rate_drop_ * static_cast<double>(first_walk));
    options.learning_rate_drop = static_cast<float>(rate_drop_);
    skipgram_update(context_, walks, noise_, embeddings_.view(), contexts_.view(), totals_.view(),
                    options);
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

  HostMatrix<> embeddings() override {
    auto table = HostMatrix<>::zeros(embeddings_.rows(), embeddings_.cols());
    if (context_.device() == Device{}) {
      blend(embeddings_.view(), contexts_.view(), table.view());
    } else {
      download_blend(table.view());
    }
    return table;
  }

  FinalTable last_embeddings() override {
    blend(embeddings_.view(), contexts_.view(), embeddings_.view());
    return {context_, std::move(embeddings_)};
  }

 private:
  void blend(MatrixView<const float> embeddings, MatrixView<const float> contexts,
             MatrixView<float> out) {
    scaled_sum(context_, 1 - kContextShare, embeddings, kContextShare, contexts, out);
  }

  /// The device may have no memory to spare, but the walks' is idle between steps.
  void download_blend(MatrixView<float> on_host) {
    static_assert(sizeof(NodeId) == sizeof(float));
    const Span<float> room{reinterpret_cast<float*>(walks_.view().data),
                           walks_.rows() * walks_.cols(), context_.device()};
    const std::int64_t size = on_host.rows * on_host.cols;
    for (std::int64_t first = 0; first < size; first += room.size) {
      const std::int64_t count = std::min(room.size, size - first);
      const auto part = [&](MatrixView<float> table) {
        return MatrixView<float>{table.data + first, 1, count, count, table.device};
      };
      blend(part(embeddings_.view()), part(contexts_.view()), as_matrix(room, 1, count));
      copy(context_, as_matrix(room, 1, count), part(on_host));
    }
  }

  Context context_;
  WalkPlan plan_;
  NodeDistribution noise_;
  std::int64_t walks_per_epoch_;
  double first_rate_;
  double rate_drop_;
  SkipGramOptions options_;
  Matrix<> embeddings_;
  Matrix<> contexts_;
  Buffer<double> totals_;
  Matrix<NodeId> walks_;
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
