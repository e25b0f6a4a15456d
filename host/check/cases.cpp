#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <type_traits>

#include "hopvec/hopvec.hpp"
#include "host/check/check.hpp"
#include "host/graph/generate.hpp"
#include "host/ops/dense.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/runtime/access.hpp"
#include "host/sparse/alias_table.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/sparse/sampled_block.hpp"
#include "host/sparse/topology.hpp"
#include "kernels/common/replica_changes.hpp"
#include "kernels/common/skipgram_bucket.hpp"

namespace hopvec::check {
namespace {

constexpr double kExact = 0;
constexpr double kFp32 = 1e-4;  ///< Sums in another order.
constexpr double kSgd = 1e-3;   ///< The same, carried through a chain of steps.
constexpr double kTf32 = 5e-3;  ///< Up to three products in a row, of operands with 11 bits.
constexpr double kBf16 = 3e-2;  ///< Operands with 8 bits, and steps that are taken at once.

constexpr NodeId kNodes = 100;

/// Uniform in [-bound, bound).
HostMatrix<> random_values(std::int64_t rows, std::int64_t cols, int seed, float bound = 1) {
  std::mt19937 random(seed);
  auto matrix = HostMatrix<>::zeros(rows, cols);
  for (float& value : matrix.values) {
    value = bound * (static_cast<float>(random() >> 8) * 0x1p-23F - 1);
  }
  return matrix;
}

/// A quarter of them are node 0.
std::vector<NodeId> skewed_nodes(std::int64_t count, NodeId nodes, int seed) {
  std::mt19937 random(seed);
  std::vector<NodeId> drawn(count);
  for (NodeId& node : drawn) node = random() % 4 == 0 ? 0 : static_cast<NodeId>(random() % nodes);
  return drawn;
}

/// Owns a case's arrays on the context's device, and knows which of them are its results.
class Trial {
 public:
  explicit Trial(const Context& own) : context(own) {}

  template <typename T>
  MatrixView<T> input(const HostMatrix<T>& values) {
    const auto array = std::make_shared<Matrix<T>>(context, values.view());
    arrays_.push_back(array);
    return array->view();
  }
  MatrixView<float> random(std::int64_t rows, std::int64_t cols, int seed, float bound = 1) {
    return input(random_values(rows, cols, seed, bound));
  }
  MatrixView<NodeId> skewed(std::int64_t rows, std::int64_t cols, int seed, NodeId nodes = kNodes) {
    return input<NodeId>({rows, cols, skewed_nodes(rows * cols, nodes, seed)});
  }
  /// Fresh memory may still hold the right answer, from an earlier run.
  template <typename T = float>
  MatrixView<T> blank(std::int64_t rows, std::int64_t cols) {
    using Limits = std::numeric_limits<T>;
    const T wrong = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::min();
    return input<T>({rows, cols, std::vector<T>(rows * cols, wrong)});
  }
  template <typename T = float>
  MatrixView<T> result(std::int64_t rows, std::int64_t cols) {
    return compared(blank<T>(rows, cols));
  }
  /// Makes a result of what the array holds in the end, less `origin` if there is one.
  template <typename T>
  MatrixView<T> compared(MatrixView<T> array, const std::vector<T>& origin = {}) {
    readers_.emplace_back([=, this] {
      const std::vector<T> own = to_host(context, array).values;
      std::vector<double> values(own.begin(), own.end());
      std::ranges::transform(values, origin, values.begin(), std::minus());
      return values;
    });
    return array;
  }

  [[nodiscard]] Arrays results() const {
    Arrays arrays;
    for (const auto& read : readers_) arrays.push_back(read());
    return arrays;
  }

  Context context;

 private:
  std::vector<std::shared_ptr<void>> arrays_;
  std::vector<std::function<std::vector<double>()>> readers_;
};

template <typename T>
Span<T> flat(MatrixView<T> packed) {
  return {packed.data, packed.rows * packed.cols, packed.device};
}

/// Rows from none to 12 entries, and two hubs, of which a GPU merges one in two passes. Column 0 is
/// a hub of the transpose.
Csr rows_with_hubs() {
  Csr csr{kNodes, kNodes};
  for (NodeId row = 0; row < kNodes; ++row) {
    csr.offsets.push_back(csr.offsets.back() + (row == 7 ? 4200 : row == 40 ? 130 : row % 13));
  }
  csr.indices = skewed_nodes(csr.offsets.back(), kNodes, 1);
  csr.weights = random_values(1, csr.offsets.back(), 2, 0.5F).values;
  for (float& weight : csr.weights) weight += 1;
  return csr;
}

void aggregated(Trial& t, Reduce reduce, int width, bool bf16) {
  const AggregationPlan plan(t.context, rows_with_hubs().view(), {reduce});
  const auto x = t.random(kNodes, width, 1);
  const AggregateOptions options{
      .argmax = t.blank<std::int32_t>(reduce == Reduce::Max ? kNodes : 0, width)};
  if (bf16) {
    Matrix<Bf16> halves(t.context, kNodes, width);
    convert(t.context, x, halves.view());
    aggregate(t.context, plan, halves.view(), t.result(kNodes, width), options);
  } else {
    aggregate(t.context, plan, x, t.result(kNodes, width), options);
  }
  aggregate_backward(t.context, plan, t.random(kNodes, width, 2), t.result(kNodes, width), options);
}

/// GCN's sum and both its gradients, from edges in no order.
void from_edges(Trial& t, bool trusted) {
  constexpr int kEdges = 20000;
  constexpr int kWidth = 8;
  const Topology topology =
      Topology::from_coo(t.context, kNodes, kNodes, flat(t.skewed(1, kEdges, 1)),
                         flat(t.skewed(1, kEdges, 2)), {SelfLoops::ExactlyOne, false, trusted});
  const AggregationPlan plan(t.context, topology, {}, {Reduce::Gcn});
  HostMatrix<> positive = random_values(1, kEdges, 3);
  for (float& value : positive.values) value += 2;
  const AggregateOptions options{.values = flat(t.input(positive))};
  const auto x = t.random(kNodes, kWidth, 1);
  aggregate(t.context, plan, x, t.result(kNodes, kWidth), options);
  aggregate_backward(t.context, plan, x, t.result(kNodes, kWidth), options);
  aggregate_values_backward(t.context, plan, x, x, flat(t.result(1, kEdges)), options);
}

void edge_products(Trial& t, int width) {
  const Csr csr = rows_with_hubs();
  edge_dot(t.context, {t.context, csr.view(), {.backward = false}}, t.random(kNodes, width, 1),
           t.random(kNodes, width, 2), flat(t.result(1, csr.offsets.back())));
}

/// Both passes, with dropout and all that edges may carry.
void attended(Trial& t, AttentionScore score, int heads, int head_width) {
  const Csr csr = rows_with_hubs();
  const AggregationPlan plan(t.context, csr.view());
  const std::int64_t edges = csr.offsets.back();
  const bool gatv2 = score == AttentionScore::Gatv2;
  const int width = heads * head_width;
  const int query_width = score == AttentionScore::Gat ? heads : width;
  const int features = gatv2 ? 2 : 0;
  const auto arrays = [&](const auto& make) {
    return std::array{make(kNodes, query_width), make(kNodes, gatv2 ? 0 : query_width),
                      make(kNodes, width),       make(1, gatv2 ? width : 0),
                      make(edges, heads),        make(edges, features),
                      make(features, width)};
  };
  int seed = 0;
  const auto in = arrays([&](std::int64_t rows, int cols) { return t.random(rows, cols, ++seed); });
  const auto of = arrays([&](std::int64_t rows, int cols) {
    return rows * cols == 0 ? t.blank(rows, cols) : t.result(rows, cols);
  });
  const AttentionInputs inputs{in[0], in[1], in[2], flat(in[3]), in[4], in[5], in[6]};
  const AttentionOptions options{.score = score, .heads = heads, .dropout = 0.25F};
  const auto statistics = t.blank(kNodes, 2 * heads);
  attention(t.context, plan, inputs, {t.result(kNodes, width), statistics, t.result(edges, heads)},
            options);
  attention_backward(t.context, plan, inputs, {t.random(kNodes, width, 0), statistics},
                     {of[0], of[1], of[2], flat(of[3]), of[4], of[5], of[6]}, options);
}

void sampled_hops(Trial& t, bool weighted, bool disjoint) {
  const Csr csr = rows_with_hubs();
  const NeighborSampler sampler(t.context, topology_of(t.context, as_given(csr.view(), "rows"), {}),
                                {csr.weights.data(), weighted ? csr.offsets.back() : 0});
  const NeighborSample sample = sample_neighbors(t.context, sampler, flat(t.skewed(1, 20, 1)),
                                                 {.fanout = {5, 3}, .disjoint = disjoint});
  const auto keep = [&]<typename T>(const Buffer<T>& array) {
    copy(t.context, array.view(), flat(t.result<T>(1, array.size())));
  };
  for (const auto* array : {&sample.nodes, &sample.sources, &sample.targets}) keep(*array);
  keep(sample.edges);
}

/// ReLU would turn a rounding near 0 into a whole term of the gradient.
void fused_layer(Trial& t, Reduce reduce, int width, int out_width) {
  Layer layer(
      t.context, {t.context, rows_with_hubs().view(), {reduce}},
      {width, 0, out_width, Combine::Concat, {Activation::Tanh, true}, LayerStrategy::Fused});
  const auto x = t.random(kNodes, width, 1);
  const auto weights = t.random(2 * width, out_width, 2, 1 / std::sqrt(static_cast<float>(width)));
  const LayerInputs<> inputs{x, x, weights, flat(t.random(1, out_width, 3))};
  const auto y = t.result(kNodes, out_width);
  const auto x_gradient = t.result(kNodes, width);
  layer.forward(t.context, inputs, y);
  layer.backward(t.context, inputs, y, t.random(kNodes, out_width, 4),
                 {x_gradient, x_gradient, t.result(2 * width, out_width)});
}

/// The graph has hubs, and nodes with no edge.
void walked(Trial& t, bool weighted, WalkBias bias) {
  EdgeList edges = rmat({.nodes = 1000, .edges = 5000});
  if (weighted) edges.weights = random_values(1, std::ssize(edges.sources), 1).values;
  for (float& weight : edges.weights) weight = std::exp2(8 * weight);
  random_walks(t.context, {t.context, Graph(edges).outgoing(), bias}, t.result<NodeId>(300, 40));
}

void paired_windows(Trial& t, int window) {
  const auto walks = t.skewed(10, 20, 1);
  const auto ends = [&] { return flat(t.result<NodeId>(walks.rows * walks.cols, 2 * window)); };
  window_pairs(t.context, walks, window, ends(), ends());
}

void drawn_nodes(Trial& t, int count) {
  std::vector<float> weights(kNodes);
  std::iota(weights.begin(), weights.end(), 0);
  draw_nodes(t.context, {t.context, weights}, flat(t.result<NodeId>(1, count)), {1});
}

void sampled_neighbors(Trial& t, int rows, int fanout) {
  SampledBlock block(t.context, {t.context, rows_with_hubs().view()}, {rows, fanout});
  block.sample(t.context, flat(t.skewed(1, rows, 2)), flat(t.result<NodeId>(rows, fanout)), {1});
}

void pair_gradients(Trial& t, int width, const PairLossOptions& options) {
  constexpr int kPairs = 150;
  const Pairs pairs{
      flat(t.skewed(kPairs, 1, 1)), flat(t.skewed(kPairs, 1, 2)), {}, t.skewed(kPairs, 2, 3)};
  const auto table = t.random(kNodes, width, 4, 0.25F);
  const auto gradient = t.compared(t.input(HostMatrix<>::zeros(kNodes, width)));
  const auto loss = t.compared(t.input(HostMatrix<double>::zeros(1, 1)));
  pair_loss(t.context, pairs, {table, table}, {gradient, gradient}, flat(loss), options);
}

/// How far the embeddings move, the contexts but the last, and the last, which may move much more.
void skipgram_steps(Trial& t, MatrixView<NodeId> walks, const std::vector<float>& noise, int width,
                    const SkipGramOptions& options) {
  const std::int64_t nodes = std::ssize(noise);
  const float bound = std::pow(9 / static_cast<float>(width), 0.25F);  // Scores have variance 1.
  const auto tables = t.random(2 * nodes, width, 1, bound);
  const auto embeddings = tables.row_block(0, nodes);
  const auto contexts = tables.row_block(nodes, nodes);
  for (const auto part :
       {embeddings, contexts.row_block(0, nodes - 1), contexts.row_block(nodes - 1, 1)}) {
    t.compared(part, to_host(t.context, part).values);
  }
  skipgram_update(t.context, walks, {t.context, noise}, embeddings, contexts,
                  flat(t.input(HostMatrix<double>::zeros(1, 2))), options);
}

/// Below 64 nodes, every back end trains one walk at a time. Above, only the deterministic mode
/// fixes the order.
void skipgram_in_order(Trial& t, NodeId nodes) {
  std::vector<float> noise(nodes, 1);
  noise.back() = 10;
  skipgram_steps(t, t.skewed(4, 20, 1, nodes), noise, 64, {.window = 4, .negatives = 2});
}

/// A GPU's default kernel draws other negatives than the CPU, and takes its steps in another order.
/// So all the noise is on one node, no walk meets that or another walk, and the rate is tiny.
void skipgram_in_any_order(Trial& t, int width, int negatives) {
  auto walks = HostMatrix<NodeId>::zeros(2, 80);
  std::iota(walks.values.begin(), walks.values.end(), 0);
  std::vector<float> noise(walks.values.size());
  noise.push_back(1);
  skipgram_steps(t, t.input(walks), noise, width, {.negatives = negatives, .learning_rate = 1e-5F});
}

/// Sorts walks into two partitions, and trains the bucket between them. Partitions this small train
/// one tile at a time.
void skipgram_bucket(Trial& t, int width) {
  constexpr NodeId kRows = 20;
  constexpr int kWindow = 4;
  const MatrixView<NodeId> walks = t.skewed(6, 30, 1, 2 * kRows);
  const auto counts = t.input(HostMatrix<std::uint64_t>::zeros(1, 1 + 2 * 2));
  const auto visits = flat(t.input(HostMatrix<kernels::Visit>::zeros(1, 6 * 30)));
  kernels::WalkGroups groups{walks, 3, 2, 2, 1, counts.data + 1};
  run_step(t.context, kernels::CountVisits{2, groups});
  accumulate_in_place(t.context, flat(counts));
  const auto first = static_cast<std::int64_t>(to_host(t.context, counts)(0, 2));
  groups.counts = counts.data;
  run_step(t.context, kernels::ListVisits{2, groups, 0, kWindow, 1, visits.data});

  const auto tables = t.random(2 * kRows, width, 2, 0.5F);
  t.compared(tables, to_host(t.context, tables).values);
  const auto census = t.input(HostMatrix<std::uint32_t>::zeros(1, kRows));
  const NodeDistribution noise(t.context, std::vector<float>(kRows, 1));
  backend_of(t.context).skipgram_bucket({.sources = visits.subspan(0, first),
                                         .targets = visits.subspan(first, visits.size - first),
                                         .embeddings = tables.row_block(0, kRows),
                                         .contexts = tables.row_block(kRows, kRows),
                                         .noise = data_of(noise).table(),
                                         .noise_share = 0.5F,
                                         .census = {census.data, census.data},
                                         .walk_length = 30,
                                         .window = kWindow,
                                         .negatives = 2,
                                         .rate = 0.025F});
}

/// As if one replica's changes were the sum of all.
void merged_replicas(Trial& t, int width) {
  const auto table = t.compared(t.random(kNodes, width, 1));
  const auto agreed = t.compared(t.random(kNodes, width, 2));
  const auto direction = t.random(1, width, 3, std::sqrt(3 / static_cast<float>(width)));
  const auto own = t.result(kNodes, width + kernels::kChangeSquares);
  const auto summed = t.blank(kNodes, own.cols);
  backend_of(t.context).measure_changes({table, agreed, direction.data, own});
  scale(t.context, 4, own, summed);
  backend_of(t.context).merge_changes({own, summed, direction.data, table, agreed});
}

void softmax_over_candidates(Trial& t, int width) {
  constexpr int kQueries = 300;
  constexpr int kCandidates = 270;
  const auto of_queries = t.result(kQueries, width);
  candidate_softmax(t.context,
                    {t.random(kQueries, width, 1, 0.3F), t.random(kCandidates, width, 2),
                     flat(t.skewed(1, kQueries, 3, kCandidates))},
                    {of_queries, t.result(kCandidates, width)}, flat(t.result(1, kQueries)));
  add_rows(t.context, of_queries, flat(t.skewed(1, kQueries, 4)),
           t.compared(t.random(kNodes, width, 5)));
}

/// Its numbers have more bits than TF32 does, and few enough that every sum is exact.
void search_candidates(Trial& t) {
  const auto whole = [&](std::int64_t rows, int seed, float bound) {
    HostMatrix<> values = random_values(rows, 40, seed, bound);
    for (float& value : values.values) value = std::round(value);
    return t.input(values);
  };
  const CandidateSearch search{whole(kNodes, 1, 8), whole(1000, 2, 8000)};
  top_k(t.context, search, t.result<NodeId>(kNodes, 20), t.result(kNodes, 20));
  rank_targets(t.context, search, flat(t.skewed(1, kNodes, 3, 1000)),
               flat(t.result<double>(1, kNodes)));
}

void products(Trial& t) {
  const auto a = t.random(kNodes, 64, 1);
  matmul(t.context, a, t.random(64, 48, 2), t.result(kNodes, 48));
  matmul(t.context, a, a, t.result(64, 64), {.transpose_a = true});
}

void in_bf16(Trial& t) {
  Matrix<Bf16> x(t.context, kNodes, 64);
  dropout<float>(t.context, t.random(kNodes, 64, 1), x.view(), 0.25F, {1}, {});
  gather_rows(t.context, x.view(), flat(t.skewed(1, kNodes, 2)), t.result(kNodes, 64));
  matmul(t.context, x.view(), t.random(64, 48, 2), t.result(kNodes, 48));
}

void epilogue(Trial& t, int width) {
  constexpr Epilogue kEpilogue{Activation::Relu, true};
  const auto y = t.compared(t.random(kNodes, width, 1));
  const auto gradient = t.compared(t.random(kNodes, width, 2));
  const auto norms = flat(t.blank(1, kNodes));
  activate(t.context, kEpilogue, y, flat(t.random(1, width, 3)), norms);
  activate_backward(t.context, kEpilogue, y, norms, gradient, gradient, flat(t.result(1, width)));
}

void element_wise(Trial& t, int width) {
  const auto x = t.random(kNodes, width, 1);
  const auto filled = t.result(kNodes, width);
  dropout(t.context, x, t.result(kNodes, width), 0.25F, {1});
  fill_uniform(t.context, filled, 2, {2});
  scaled_sum(t.context, 2, x, -0.5F, filled, t.result(kNodes, width));
  gather_rows(t.context, x, flat(t.skewed(1, kNodes, 2)), t.result(kNodes, width));
}

void cross_entropies(Trial& t, int classes) {
  const auto logits = t.random(kNodes, classes, 1, 4);
  HostMatrix<> targets = random_values(kNodes, classes, 2);
  for (float& target : targets.values) target = target > 0 ? 1 : 0;
  auto listed = HostMatrix<NodeId>::zeros(1, kNodes / 2);
  std::iota(listed.values.begin(), listed.values.end(), 10);
  const auto rows = flat(t.input(listed));
  softmax_cross_entropy(t.context, logits, flat(t.skewed(1, kNodes, 3, classes)), rows,
                        t.result(kNodes, classes), flat(t.result<double>(1, kTotalCount)));
  sigmoid_cross_entropy(t.context, logits, t.input(targets), rows, t.result(kNodes, classes),
                        flat(t.result<double>(1, kTotalCount)));
  squared_error(t.context, logits, t.input(targets), rows, t.result(kNodes, classes),
                flat(t.result<double>(1, kTotalCount)));
}

void characteristic_function(Trial& t, int columns) {
  characteristic(t.context, t.random(kNodes, columns, 1), 1, t.result(columns, 16));
}

/// A step of the whole matrix, and then one of listed rows.
void optimized(Trial& t, UpdateRule rule) {
  constexpr int kWidth = 36;
  Optimizer optimizer(t.context, kNodes, kWidth, {.rule = rule, .learning_rate = 0.5F});
  const auto parameters = t.compared(t.random(kNodes, kWidth, 1));
  const auto counter = flat(t.input(HostMatrix<std::uint64_t>::zeros(1, 1)));
  optimizer.update(t.context, parameters, t.random(kNodes, kWidth, 2), {0, counter});
  advance(t.context, counter);
  optimizer.update_rows(t.context, parameters, t.random(kNodes, kWidth, 3),
                        flat(t.skewed(1, 50, 4)), {0, counter});
}

template <typename... Parameters>
std::function<Arrays(Context&)> with(void (*run)(Trial&, Parameters...),
                                     std::decay_t<Parameters>... arguments) {
  return [=](Context& context) {
    Trial trial(context);
    run(trial, arguments...);
    return trial.results();
  };
}

}  // namespace

std::vector<Case> kernel_cases() {
  const ContextOptions strict{.precision = Precision::StrictFp32};
  const ContextOptions deterministic{.deterministic = true};
  return {
      {"aggregation", "sum, and backward", kFp32, with(aggregated, Reduce::Sum, 128, false)},
      {"aggregation", "mean at an odd width", kFp32, with(aggregated, Reduce::Mean, 19, false)},
      {"aggregation", "GCN of bf16", kFp32, with(aggregated, Reduce::Gcn, 64, true)},
      {"aggregation", "max, and backward", kFp32, with(aggregated, Reduce::Max, 32, false)},
      {"aggregation", "SDDMM", kFp32, with(edge_products, 32)},
      {"aggregation", "topology, edge values", kFp32, with(from_edges, false)},
      {"aggregation", "trusted topology", kFp32, with(from_edges, true)},
      {"layer", "fused mean, tf32", kTf32, with(fused_layer, Reduce::Mean, 32, 48)},
      {"layer", "fused max, strict fp32", kFp32, with(fused_layer, Reduce::Max, 9, 130), strict},
      {"attention", "GAT", kFp32, with(attended, AttentionScore::Gat, 4, 8)},
      {"attention", "GATv2, edge features", kFp32, with(attended, AttentionScore::Gatv2, 2, 4)},
      {"attention", "dot product, odd width", kFp32, with(attended, AttentionScore::Dot, 1, 7)},
      {"walks", "uniform", kExact, with(walked, false, {})},
      {"walks", "weighted", kExact, with(walked, true, {})},
      {"walks", "node2vec", kExact, with(walked, false, {.p = 0.5, .q = 2})},
      {"walks", "weighted node2vec", kExact, with(walked, true, {.p = 50, .q = 100})},
      {"sampling", "pairs in windows", kExact, with(paired_windows, 3)},
      {"sampling", "negatives", kExact, with(drawn_nodes, 2000)},
      {"sampling", "neighbours", kExact, with(sampled_neighbors, 300, 5)},
      {"sampling", "hops", kExact, with(sampled_hops, false, false)},
      {"sampling", "weighted, disjoint hops", kExact, with(sampled_hops, true, true)},
      {"pair loss", "dot product", kFp32, with(pair_gradients, 64, {})},
      {"pair loss", "distance, deterministic", kFp32,
       with(pair_gradients, 19, {Decoder::SquaredDistance, Loss::Logistic}), deterministic},
      {"skip-gram", "default, width 128", kBf16, with(skipgram_in_any_order, 128, 5)},
      {"skip-gram", "default, width 64", kBf16, with(skipgram_in_any_order, 64, 1)},
      {"skip-gram", "strict fp32", kSgd, with(skipgram_in_order, 40), strict},
      {"skip-gram", "deterministic", kSgd, with(skipgram_in_order, kNodes), deterministic},
      {"skip-gram", "a bucket of two partitions", kSgd, with(skipgram_bucket, 64)},
      {"skip-gram", "merging replicas", kFp32, with(merged_replicas, 70)},
      {"candidates", "softmax, tf32", kTf32, with(softmax_over_candidates, 72)},
      {"candidates", "softmax, strict fp32", kFp32, with(softmax_over_candidates, 20), strict},
      {"candidates", "top-k and ranks", kExact, with(search_candidates)},
      {"dense", "products, tf32", kTf32, with(products)},
      {"dense", "products, strict fp32", kFp32, with(products), strict},
      {"dense", "bf16", kBf16, with(in_bf16), {.precision = Precision::Bf16}},
      {"dense", "epilogue, and backward", kFp32, with(epilogue, 130)},
      {"dense", "element-wise", kFp32, with(element_wise, 36)},
      {"dense", "losses on labels", kFp32, with(cross_entropies, 40)},
      {"dense", "characteristic function", kFp32, with(characteristic_function, 20)},
      {"optimizer", "SGD", kFp32, with(optimized, UpdateRule::Sgd)},
      {"optimizer", "Adam", kFp32, with(optimized, UpdateRule::Adam)},
  };
}

}  // namespace hopvec::check
