#include "host/check/cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <type_traits>

#include "hopvec/hopvec.hpp"
#include "host/graph/generate.hpp"
#include "host/ops/characteristic.hpp"
#include "host/ops/dense.hpp"
#include "host/ops/window_pairs.hpp"
#include "host/sparse/sampled_block.hpp"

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

Matrix<> random_on(Context& context, std::int64_t rows, std::int64_t cols, int seed,
                   float bound = 1) {
  return {context, random_values(rows, cols, seed, bound).view()};
}

/// A quarter of them are node 0.
std::vector<NodeId> skewed_nodes(std::int64_t count, NodeId nodes, int seed) {
  std::mt19937 random(seed);
  std::vector<NodeId> drawn(count);
  for (NodeId& node : drawn) node = random() % 4 == 0 ? 0 : static_cast<NodeId>(random() % nodes);
  return drawn;
}

/// For a result. Fresh memory may still hold the right answer, from an earlier run.
template <typename T = float>
Matrix<T> blank(Context& context, std::int64_t rows, std::int64_t cols) {
  using Limits = std::numeric_limits<T>;
  const T wrong = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::min();
  return {context, HostMatrix<T>{rows, cols, std::vector<T>(rows * cols, wrong)}.view()};
}

template <typename T>
Span<T> flat(Matrix<T>& matrix) {
  return {matrix.view().data, matrix.rows() * matrix.cols(), matrix.view().device};
}

template <typename... T>
Arrays read(Context& context, const Matrix<T>&... matrices) {
  const auto widened = [&](const auto& matrix) {
    const auto values = to_host(context, matrix.view()).values;
    return std::vector<double>(values.begin(), values.end());
  };
  return {widened(matrices)...};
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

Arrays aggregated(Context& context, Reduce reduce, int width, bool bf16) {
  const AggregationPlan plan(context, rows_with_hubs().view(), {reduce});
  const Matrix<> x = random_on(context, kNodes, width, 1);
  Matrix<> out = blank(context, kNodes, width);
  Matrix<> x_gradient = blank(context, kNodes, width);
  auto argmax = blank<std::int32_t>(context, reduce == Reduce::Max ? kNodes : 0, width);
  const AggregateOptions options{.argmax = argmax.view()};
  if (bf16) {
    Matrix<Bf16> halves(context, kNodes, width);
    convert(context, x.view(), halves.view());
    aggregate(context, plan, halves.view(), out.view(), options);
  } else {
    aggregate(context, plan, x.view(), out.view(), options);
  }
  aggregate_backward(context, plan, random_on(context, kNodes, width, 2).view(), x_gradient.view(),
                     options);
  return read(context, out, x_gradient);
}

/// GCN's sum and both its gradients, from edges in no order.
Arrays from_edges(Context& context, bool trusted) {
  constexpr int kEdges = 20000;
  constexpr int kWidth = 8;
  const Buffer<NodeId> rows(context, skewed_nodes(kEdges, kNodes, 1));
  const Buffer<NodeId> cols(context, skewed_nodes(kEdges, kNodes, 2));
  const Topology topology = Topology::from_coo(context, kNodes, kNodes, rows.view(), cols.view(),
                                               {SelfLoops::ExactlyOne, false, trusted});
  const AggregationPlan plan(context, topology, {}, {Reduce::Gcn});
  std::vector<float> positive = random_values(1, kEdges, 3).values;
  for (float& value : positive) value += 2;
  const Buffer<float> values(context, positive);
  const AggregateOptions options{.values = values.view()};
  const Matrix<> x = random_on(context, kNodes, kWidth, 1);
  Matrix<> out = blank(context, kNodes, kWidth);
  Matrix<> x_gradient = blank(context, kNodes, kWidth);
  Matrix<> values_gradient = blank(context, 1, kEdges);
  aggregate(context, plan, x.view(), out.view(), options);
  aggregate_backward(context, plan, x.view(), x_gradient.view(), options);
  aggregate_values_backward(context, plan, x.view(), x.view(), flat(values_gradient), options);
  return read(context, out, x_gradient, values_gradient);
}

Arrays edge_products(Context& context) {
  constexpr int kWidth = 32;
  const Csr csr = rows_with_hubs();
  Matrix<> out = blank(context, 1, csr.offsets.back());
  edge_dot(context, {context, csr.view(), {.backward = false}},
           random_on(context, kNodes, kWidth, 1).view(),
           random_on(context, kNodes, kWidth, 2).view(), flat(out));
  return read(context, out);
}

/// ReLU would turn a rounding near 0 into a whole term of the gradient.
Arrays fused_layer(Context& context, Reduce reduce, int width, int out_width) {
  Layer layer(
      context, {context, rows_with_hubs().view(), {reduce}},
      {width, 0, out_width, Combine::Concat, {Activation::Tanh, true}, LayerStrategy::Fused});
  const Matrix<> x = random_on(context, kNodes, width, 1);
  const Matrix<> weights =
      random_on(context, 2 * width, out_width, 2, 1 / std::sqrt(static_cast<float>(width)));
  Matrix<> bias = random_on(context, 1, out_width, 3);
  Matrix<> y = blank(context, kNodes, out_width);
  Matrix<> x_gradient = blank(context, kNodes, width);
  Matrix<> weights_gradient = blank(context, 2 * width, out_width);
  const LayerInputs<> inputs{x.view(), x.view(), weights.view(), flat(bias)};
  layer.forward(context, inputs, y.view());
  layer.backward(context, inputs, y.view(), random_on(context, kNodes, out_width, 4).view(),
                 {x_gradient.view(), x_gradient.view(), weights_gradient.view()});
  return read(context, y, x_gradient, weights_gradient);
}

/// The graph has hubs, and nodes with no edge.
Arrays walked(Context& context, bool weighted, WalkBias bias) {
  EdgeList edges = rmat({.nodes = 1000, .edges = 5000});
  if (weighted) edges.weights = random_values(1, std::ssize(edges.sources), 1).values;
  for (float& weight : edges.weights) weight = std::exp2(8 * weight);
  auto walks = blank<NodeId>(context, 300, 40);
  random_walks(context, WalkPlan(context, Graph(edges).outgoing(), bias), walks.view());
  return read(context, walks);
}

Arrays paired_windows(Context& context) {
  constexpr int kWalks = 10;
  constexpr int kLength = 20;
  constexpr int kWindow = 3;
  const Buffer<NodeId> walks(context, skewed_nodes(kWalks * kLength, kNodes, 1));
  auto sources = blank<NodeId>(context, kWalks * kLength, 2 * kWindow);
  auto targets = blank<NodeId>(context, kWalks * kLength, 2 * kWindow);
  window_pairs(context, as_matrix(walks.view(), kWalks, kLength), kWindow, flat(sources),
               flat(targets));
  return read(context, sources, targets);
}

Arrays drawn_nodes(Context& context) {
  std::vector<float> weights(kNodes);
  std::iota(weights.begin(), weights.end(), 0);
  auto nodes = blank<NodeId>(context, 1, 2000);
  draw_nodes(context, NodeDistribution(context, weights), flat(nodes), {1});
  return read(context, nodes);
}

Arrays sampled_neighbors(Context& context) {
  constexpr int kRows = 300;
  constexpr int kFanout = 5;
  SampledBlock block(context, {context, rows_with_hubs().view()}, {kRows, kFanout});
  auto neighbors = blank<NodeId>(context, kRows, kFanout);
  block.sample(context, Buffer<NodeId>(context, skewed_nodes(kRows, kNodes, 2)).view(),
               flat(neighbors), {1});
  return read(context, neighbors);
}

Arrays pair_gradients(Context& context, int width, const PairLossOptions& options) {
  constexpr int kPairs = 150;
  constexpr int kNegatives = 2;
  const Buffer<NodeId> sources(context, skewed_nodes(kPairs, kNodes, 1));
  const Buffer<NodeId> targets(context, skewed_nodes(kPairs, kNodes, 2));
  const Buffer<NodeId> negatives(context, skewed_nodes(kPairs * kNegatives, kNodes, 3));
  const Matrix<> table = random_on(context, kNodes, width, 4, 0.25F);
  Matrix<> gradient(context, HostMatrix<>::zeros(kNodes, width).view());
  Matrix<double> loss(context, HostMatrix<double>::zeros(1, 1).view());
  pair_loss(context,
            {sources.view(), targets.view(), {}, as_matrix(negatives.view(), kPairs, kNegatives)},
            {table.view(), table.view()}, {gradient.view(), gradient.view()}, flat(loss), options);
  return read(context, gradient, loss);
}

/// How far the embeddings move, the contexts but the last, and the last, which may move much more.
Arrays skipgram_steps(Context& context, const HostMatrix<NodeId>& walks,
                      const std::vector<float>& noise, int width, const SkipGramOptions& options) {
  const std::int64_t nodes = std::ssize(noise);
  const float bound = std::pow(9 / static_cast<float>(width), 0.25F);  // Scores have variance 1.
  const HostMatrix<> before = random_values(2 * nodes, width, 1, bound);
  Matrix<> tables(context, before.view());
  Matrix<double> totals(context, HostMatrix<double>::zeros(1, 2).view());
  skipgram_update(context, Matrix<NodeId>(context, walks.view()).view(),
                  NodeDistribution(context, noise), tables.view().row_block(0, nodes),
                  tables.view().row_block(nodes, nodes), flat(totals), options);
  std::vector<double> moved = read(context, tables).front();
  std::ranges::transform(moved, before.values, moved.begin(), std::minus());
  const auto contexts = moved.begin() + nodes * width;
  return {{moved.begin(), contexts},
          {contexts, moved.end() - width},
          {moved.end() - width, moved.end()}};
}

/// Below 64 nodes, every back end trains one walk at a time. Above, only the deterministic mode
/// fixes the order.
Arrays skipgram_in_order(Context& context, NodeId nodes) {
  constexpr int kWalks = 4;
  constexpr int kLength = 20;
  std::vector<float> noise(nodes, 1);
  noise.back() = 10;
  return skipgram_steps(context, {kWalks, kLength, skewed_nodes(kWalks * kLength, nodes, 1)}, noise,
                        64, {.window = 4, .negatives = 2});
}

/// A GPU's default kernel draws other negatives than the CPU, and takes its steps in another order.
/// So all the noise is on one node, no walk meets that or another walk, and the rate is tiny.
Arrays skipgram_in_any_order(Context& context, int width, int negatives) {
  auto walks = HostMatrix<NodeId>::zeros(2, 80);
  std::iota(walks.values.begin(), walks.values.end(), 0);
  std::vector<float> noise(walks.values.size());
  noise.push_back(1);
  return skipgram_steps(context, walks, noise, width,
                        {.negatives = negatives, .learning_rate = 1e-5F});
}

Arrays products(Context& context) {
  const Matrix<> a = random_on(context, kNodes, 64, 1);
  const Matrix<> b = random_on(context, 64, 48, 2);
  Matrix<> product = blank(context, kNodes, 48);
  Matrix<> gram = blank(context, 64, 64);
  matmul(context, a.view(), b.view(), product.view());
  matmul(context, a.view(), a.view(), gram.view(), {.transpose_a = true});
  return read(context, product, gram);
}

Arrays epilogue(Context& context) {
  constexpr int kWidth = 130;
  constexpr Epilogue kEpilogue{Activation::Relu, true};
  Matrix<> y = random_on(context, kNodes, kWidth, 1);
  Matrix<> gradient = random_on(context, kNodes, kWidth, 2);
  Matrix<> bias = random_on(context, 1, kWidth, 3);
  Matrix<> norms = blank(context, 1, kNodes);
  Matrix<> bias_gradient = blank(context, 1, kWidth);
  activate(context, kEpilogue, y.view(), flat(bias), flat(norms));
  activate_backward(context, kEpilogue, y.view(), flat(norms), gradient.view(), gradient.view(),
                    flat(bias_gradient));
  return read(context, y, gradient, bias_gradient);
}

Arrays element_wise(Context& context) {
  constexpr int kWidth = 36;
  const Matrix<> x = random_on(context, kNodes, kWidth, 1);
  const auto result = [&] { return blank(context, kNodes, kWidth); };
  Matrix<> dropped = result(), filled = result(), summed = result(), gathered = result();
  dropout(context, x.view(), dropped.view(), 0.25F, {1});
  fill_uniform(context, filled.view(), 2, {2});
  scaled_sum(context, 2, x.view(), -0.5F, filled.view(), summed.view());
  gather_rows(context, x.view(), Buffer<NodeId>(context, skewed_nodes(kNodes, kNodes, 2)).view(),
              gathered.view());
  return read(context, dropped, filled, summed, gathered);
}

Arrays cross_entropies(Context& context) {
  constexpr int kClasses = 40;
  const Matrix<> logits = random_on(context, kNodes, kClasses, 1, 4);
  HostMatrix<> targets = random_values(kNodes, kClasses, 2);
  for (float& target : targets.values) target = target > 0 ? 1 : 0;
  std::vector<NodeId> listed(kNodes / 2);
  std::iota(listed.begin(), listed.end(), 10);
  const Buffer<NodeId> rows(context, listed);
  Matrix<> of_softmax = blank(context, kNodes, kClasses);
  Matrix<> of_sigmoid = blank(context, kNodes, kClasses);
  auto softmax_totals = blank<double>(context, 1, kTotalCount);
  auto sigmoid_totals = blank<double>(context, 1, kTotalCount);
  softmax_cross_entropy(context, logits.view(),
                        Buffer<NodeId>(context, skewed_nodes(kNodes, kClasses, 3)).view(),
                        rows.view(), of_softmax.view(), flat(softmax_totals));
  sigmoid_cross_entropy(context, logits.view(), Matrix<>(context, targets.view()).view(),
                        rows.view(), of_sigmoid.view(), flat(sigmoid_totals));
  return read(context, of_softmax, of_sigmoid, softmax_totals, sigmoid_totals);
}

Arrays characteristic_function(Context& context) {
  constexpr int kColumns = 20;
  Matrix<> out = blank(context, kColumns, 16);
  characteristic(context, random_on(context, kNodes, kColumns, 1).view(), 1, out.view());
  return read(context, out);
}

/// A step of the whole matrix, and then one of listed rows.
Arrays optimized(Context& context, UpdateRule rule) {
  constexpr int kWidth = 36;
  Optimizer optimizer(context, kNodes, kWidth, {.rule = rule, .learning_rate = 0.5F});
  Matrix<> parameters = random_on(context, kNodes, kWidth, 1);
  Buffer<std::uint64_t> counter(context, std::vector<std::uint64_t>{0});
  const Step step{0, counter.view()};
  optimizer.update(context, parameters.view(), random_on(context, kNodes, kWidth, 2).view(), step);
  advance(context, counter.view());
  optimizer.update_rows(context, parameters.view(), random_on(context, kNodes, kWidth, 3).view(),
                        Buffer<NodeId>(context, skewed_nodes(50, kNodes, 4)).view(), step);
  return read(context, parameters);
}

template <typename... Parameters>
std::function<Arrays(Context&)> with(Arrays (*run)(Context&, Parameters...),
                                     std::decay_t<Parameters>... arguments) {
  return [=](Context& context) { return run(context, arguments...); };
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
      {"aggregation", "SDDMM", kFp32, edge_products},
      {"aggregation", "topology, edge values", kFp32, with(from_edges, false)},
      {"aggregation", "trusted topology", kFp32, with(from_edges, true)},
      {"layer", "fused mean, tf32", kTf32, with(fused_layer, Reduce::Mean, 32, 48)},
      {"layer", "fused max, strict fp32", kFp32, with(fused_layer, Reduce::Max, 9, 130), strict},
      {"walks", "uniform", kExact, with(walked, false, {})},
      {"walks", "weighted", kExact, with(walked, true, {})},
      {"walks", "node2vec", kExact, with(walked, false, {.p = 0.5, .q = 2})},
      {"walks", "weighted node2vec", kExact, with(walked, true, {.p = 50, .q = 100})},
      {"sampling", "pairs in windows", kExact, paired_windows},
      {"sampling", "negatives", kExact, drawn_nodes},
      {"sampling", "neighbours", kExact, sampled_neighbors},
      {"pair loss", "dot product", kFp32, with(pair_gradients, 64, {})},
      {"pair loss", "distance, deterministic", kFp32,
       with(pair_gradients, 19, {Decoder::SquaredDistance, Loss::Logistic}), deterministic},
      {"skip-gram", "default, width 128", kBf16, with(skipgram_in_any_order, 128, 5)},
      {"skip-gram", "default, width 64", kBf16, with(skipgram_in_any_order, 64, 1)},
      {"skip-gram", "strict fp32", kSgd, with(skipgram_in_order, 40), strict},
      {"skip-gram", "deterministic", kSgd, with(skipgram_in_order, kNodes), deterministic},
      {"dense", "products, tf32", kTf32, products},
      {"dense", "products, strict fp32", kFp32, products, strict},
      {"dense", "epilogue, and backward", kFp32, epilogue},
      {"dense", "element-wise", kFp32, element_wise},
      {"dense", "cross-entropy", kFp32, cross_entropies},
      {"dense", "characteristic function", kFp32, characteristic_function},
      {"optimizer", "SGD", kFp32, with(optimized, UpdateRule::Sgd)},
      {"optimizer", "Adam", kFp32, with(optimized, UpdateRule::Adam)},
  };
}

}  // namespace hopvec::check
