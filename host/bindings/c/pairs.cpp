// Walks, and the losses on the pairs that they give.
#include "hopvec/ops/pair_loss.hpp"
#include "hopvec/ops/skipgram.hpp"
#include "hopvec/ops/walk.hpp"
#include "host/bindings/c/csr.hpp"
#include "host/sparse/walk_tables.hpp"

using namespace hopvec;
using namespace hopvec::c;

struct hopvec_walk_plan : WalkPlan {};                  // NOLINT(readability-identifier-naming)
struct hopvec_node_distribution : NodeDistribution {};  // NOLINT(readability-identifier-naming)

namespace {

template <typename T>
T or_default(T given, T fallback) {
  return given == 0 ? fallback : given;
}

template <typename T>
PairTables<T> tables_of(const hopvec_pair_tables& tables, Device device) {
  return {view<T>(tables.sources, device, "sources"), view<T>(tables.targets, device, "targets")};
}

}  // namespace

hopvec_status hopvec_walk_plan_create(hopvec_context* context, const hopvec_csr* rows, double p,
                                      double q, hopvec_walk_plan** plan) {
  return create(plan, [&] {
    const Device device = present(context, "context").device();
    return make_walk_plan(*context, {*context, matrix_of(rows, device, kWalkedGraph)}, {p, q});
  });
}

void hopvec_walk_plan_destroy(hopvec_walk_plan* plan) {
  delete plan;
}

hopvec_status hopvec_random_walks(hopvec_context* context, const hopvec_walk_plan* plan,
                                  hopvec_matrix walks, const hopvec_walk_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto given = read(options, "options");
    random_walks(*context, present(plan, "plan"), view<NodeId>(walks, device, "walks"),
                 {given.seed, given.first_walk, optional_span(given.starts, walks.rows, device)});
  });
}

hopvec_status hopvec_pair_loss(hopvec_context* context, const hopvec_pairs* pairs,
                               const hopvec_pair_tables* tables,
                               const hopvec_pair_tables* gradients, double* loss,
                               const hopvec_pair_loss_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto list = read(&present(pairs, "pairs"), "pairs");
    const auto given = read(options, "options");
    pair_loss(*context,
              {{list.sources, list.count, device},
               {list.targets, list.count, device},
               optional_span(list.values, list.count, device),
               view<const NodeId>(list.negatives, device, "negatives")},
              tables_of<const float>(present(tables, "tables"), device),
              gradients == nullptr ? PairTables<float>{} : tables_of<float>(*gradients, device),
              optional_span(loss, 1, device),
              {choice(given.decoder, {Decoder::Dot, Decoder::SquaredDistance}, "decoder"),
               choice(given.loss, {Loss::NegativeSampling, Loss::Logistic, Loss::Squared}, "loss"),
               static_cast<float>(or_default(given.scale, 1.0))});
  });
}

hopvec_status hopvec_node_distribution_create(hopvec_context* context, const float* weights,
                                              int32_t nodes,
                                              hopvec_node_distribution** distribution) {
  return create(distribution, [&] {
    require(nodes > 0, "nodes is {}, but must be positive", nodes);
    return NodeDistribution(present(context, "context"),
                            {&present(weights, "weights"), static_cast<std::size_t>(nodes)});
  });
}

void hopvec_node_distribution_destroy(hopvec_node_distribution* distribution) {
  delete distribution;
}

hopvec_status hopvec_skipgram_update(hopvec_context* context, hopvec_matrix walks,
                                     const hopvec_node_distribution* noise,
                                     hopvec_matrix embeddings, hopvec_matrix contexts,
                                     double* totals, const hopvec_skipgram_options* options) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto given = read(options, "options");
    const SkipGramOptions usual;
    skipgram_update(
        *context, view<const NodeId>(walks, device, "walks"), present(noise, "noise"),
        view<float>(embeddings, device, "embeddings"), view<float>(contexts, device, "contexts"),
        optional_span(totals, 2, device),
        {or_default(given.window, usual.window), or_default(given.negatives, usual.negatives),
         or_default(given.learning_rate, usual.learning_rate), given.learning_rate_drop, given.seed,
         given.first_walk});
  });
}
