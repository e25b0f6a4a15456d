// Walks, and the skip-gram update that consumes them.
#include "hopvec/ops/walk.hpp"

#include <algorithm>
#include <cmath>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "bench/platforms/plain_walk.hpp"
#include "hopvec/ops/skipgram.hpp"
#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::bench {
namespace {

constexpr int kWalkLength = 80;

struct BatchLimits {
  std::int64_t cpu;
  std::int64_t gpu;
};

std::int64_t batch_size(const Setting& setting, BatchLimits most) {
  if (setting.options.walks > 0) return setting.options.walks;
  const bool on_cpu = setting.context.device().kind == DeviceKind::Cpu;
  return std::min(10 * setting.graph.rows, on_cpu ? most.cpu : most.gpu);
}

/// How many walks to expect of full length. In an undirected graph, the rest start at a node with
/// no edge, and make no step.
double full_walks(CsrView graph, std::int64_t walks) {
  std::int64_t connected = 0;
  for (std::int64_t node = 0; node < graph.rows; ++node) connected += row_length(graph, node) > 0;
  return static_cast<double>(walks * connected) / static_cast<double>(graph.rows);
}

/// The graph with only the rows that these walks visit. A step reads no other, so the reference
/// makes the same walks here, without planning a graph of millions of rows.
Csr visited_rows(CsrView graph, const HostMatrix<NodeId>& walks) {
  std::vector<bool> visited(graph.rows);
  for (const NodeId node : walks.values) {
    require(node >= kNoNode && node < graph.rows, "a walk holds {}, which is no node", node);
    if (node != kNoNode) visited[node] = true;
  }
  Csr part{graph.rows, graph.cols};
  for (std::int64_t row = 0; row < graph.rows; ++row) {
    if (visited[row]) {
      part.indices.insert(part.indices.end(), graph.indices + graph.offsets[row],
                          graph.indices + graph.offsets[row + 1]);
    }
    part.offsets.push_back(std::ssize(part.indices));
  }
  return part;
}

/// A graph's copy on a context's device.
struct DeviceGraph {
  DeviceGraph(Context& context, CsrView host)
      : offsets(context, std::span(host.offsets, host.rows + 1)),
        indices(context, std::span(host.indices, host.entries)),
        view{host.rows,      host.cols, host.entries,    offsets.data(),
             indices.data(), nullptr,   context.device()} {}

  Buffer<std::int64_t> offsets;
  Buffer<NodeId> indices;
  CsrView view;
};

class WalkCase final : public Case {
 public:
  WalkCase(const Setting& setting, WalkBias bias)
      : Case(setting),
        bias_(bias),
        plan_(plan_on_device()),
        walks_(context_, batch_size(setting, {1 << 19, 1 << 22}), kWalkLength),
        sampled_(spread(walks_.rows(), kSampledWalks)) {}

  void run() override { random_walks(context_, plan_, walks_.view()); }

  void check() override {
    const HostMatrix<NodeId> walks = sample([this] { run(); });
    Context reference = reference_context();
    const WalkPlan plan(reference, visited_rows(graph_, walks).view(), bias_);
    auto expected = HostMatrix<NodeId>::zeros(1, kWalkLength);
    for (std::int64_t row = 0; row < walks.rows; ++row) {
      random_walks(reference, plan, expected.view(), {.first_walk = sampled_[row]});
      require(std::ranges::equal(expected.values, std::span(&walks(row, 0), kWalkLength)),
              "walk {} differs from the reference", sampled_[row]);
    }
  }

  /// The baseline draws other numbers, so its walks need only follow edges, and turn back as often
  /// as hopvec's checked ones do from the same starts.
  void check_baseline(const Run& baseline) override {
    const HostMatrix<NodeId> walks = sample(baseline);
    std::vector<NodeId> starts;
    for (std::int64_t row = 0; row < walks.rows; ++row) {
      starts.push_back(static_cast<NodeId>(sampled_[row] % graph_.rows));
      require(walks(row, 0) == starts.back(), "a walk has the wrong start");
      for (int step = 1; step < kWalkLength; ++step) {
        const bool stuck = row_length(graph_, starts.back()) == 0;
        require(stuck ? walks(row, step) == kNoNode
                      : has_edge(graph_, walks(row, step - 1), walks(row, step)),
                "a walk leaves the graph's edges");
      }
    }
    const Buffer<NodeId> device_starts(context_, starts);
    const auto ours = walks_.view().row_block(0, walks.rows);
    random_walks(context_, plan_, ours, {.starts = device_starts.view()});
    const HostMatrix<NodeId> expected = to_host(context_, ours);
    const double gap = std::abs(return_share(walks) - return_share(expected));
    require(gap <= 1 / std::sqrt(walks.rows), "the share of returning steps is off by {:.3f}", gap);
  }

  std::vector<Baseline> baselines() override {
    return {{"plain walk", [this]() -> Run {
               const auto graph = std::make_shared<DeviceGraph>(context_, graph_);
               const PlainWalkArgs args{graph->view, walks_.view(), static_cast<float>(1 / bias_.p),
                                        static_cast<float>(1 / bias_.q)};
               return [this, graph, args] { platform_.plain_walks(args); };
             }}};
  }

  [[nodiscard]] Work work() const override {
    // A step reads a 32-byte sector of the offsets and one of the indices, and writes a node.
    const double steps = full_walks(graph_, walks_.rows()) * (kWalkLength - 1);
    return {.items = steps,
            .bytes = 4.0 * kWalkLength * static_cast<double>(walks_.rows()) +
                     std::min(4 * entries() + 8 * nodes(), 64 * steps),
            .gathered_bytes = 68 * steps};
  }

 private:
  static constexpr std::int64_t kSampledWalks = 512;

  /// On a GPU the time leaves out the graph's upload, and the loading of the planning kernels.
  WalkPlan plan_on_device() {
    if (context_.device().kind == DeviceKind::Cpu) return timed_plan<WalkPlan>(graph_, bias_);
    const DeviceGraph graph(context_, graph_);
    { const WalkPlan warm_up(context_, graph.view, bias_); }
    return timed_plan<WalkPlan>(graph.view, bias_);
  }

  HostMatrix<NodeId> sample(const Run& walk) {
    zero(context_, walks_.view());
    walk();
    auto walks = HostMatrix<NodeId>::zeros(std::ssize(sampled_), kWalkLength);
    for (std::int64_t row = 0; row < walks.rows; ++row) {
      copy(context_, walks_.view().row_block(sampled_[row], 1), walks.view().row_block(row, 1));
    }
    return walks;
  }

  static double return_share(const HostMatrix<NodeId>& walks) {
    double returns = 0;
    for (std::int64_t row = 0; row < walks.rows; ++row) {
      for (int step = 2; step < kWalkLength; ++step) {
        returns += walks(row, step) == walks(row, step - 2);
      }
    }
    return returns / static_cast<double>(walks.rows * (kWalkLength - 2));
  }

  WalkBias bias_;
  WalkPlan plan_;
  Matrix<NodeId> walks_;
  std::vector<NodeId> sampled_;
};

std::vector<float> noise_weights(CsrView graph) {
  std::vector<float> weights(graph.rows);
  for (std::int64_t node = 0; node < graph.rows; ++node) {
    weights[node] = std::pow(static_cast<float>(row_length(graph, node)), 0.75F);
  }
  return weights;
}

class SkipGramCase final : public Case {
 public:
  SkipGramCase(const Setting& setting, int width)
      : Case(setting),
        plan_(context_, graph_),
        noise_(timed_plan<NodeDistribution>(noise_weights(graph_))),
        walks_(context_, batch_size(setting, {1 << 12, 1 << 18}), kWalkLength),
        embeddings_(random_matrix(context_, graph_.rows, width, kBound)),
        contexts_(random_matrix(context_, graph_.rows, width, kBound)) {}

  void refresh() override {
    options_.first_walk += walks_.rows();
    random_walks(context_, plan_, walks_.view(), {.first_walk = options_.first_walk});
  }

  void run() override {
    skipgram_update(context_, walks_.view(), noise_, embeddings_.view(), contexts_.view(), {},
                    options_);
  }

  /// Concurrent updates land in no fixed order, so the reference cannot repeat a batch. It repeats
  /// one walk, in small tables, and the batch must then leave finite values.
  void check() override {
    Context reference = reference_context();
    require_close("the change that one walk makes", one_walk_change(context_),
                  one_walk_change(reference), kBf16Tolerance);
    refresh();
    run();
    for (const Matrix<>* table : {&embeddings_, &contexts_}) {
      const auto rows = fetch(context_, table->view(), sample_rows(graph_).rows);
      require(std::ranges::all_of(rows.values, [](float value) { return std::isfinite(value); }),
              "a batch leaves a value that is not finite");
    }
  }

  [[nodiscard]] Work work() const override {
    double pairs_per_walk = 0;
    for (int gap = 1; gap <= options_.window; ++gap) {
      pairs_per_walk += 2.0 * (kWalkLength - gap) * (options_.window - gap + 1) / options_.window;
    }
    const double walks = full_walks(graph_, walks_.rows());
    const double rows_touched = std::min(nodes(), walks * kWalkLength);
    return {.items = walks * pairs_per_walk,
            .bytes = 4 * walks * kWalkLength +
                     16 * rows_touched * static_cast<double>(embeddings_.cols())};
  }

 private:
  static constexpr float kBound = 0.1F;

  /// Both tables, one above the other, after a walk through distinct nodes, less their first
  /// values. All negatives are one node, since the tensor-core kernel draws others.
  HostMatrix<> one_walk_change(Context& context) const {
    constexpr std::int64_t kNodes = 256;
    Matrix<> tables(context, 2 * kNodes, embeddings_.cols());
    fill_uniform(context, tables.view(), kBound, {});
    const HostMatrix<> before = to_host(context, tables.view());
    const Buffer<NodeId> walk(context, spread(kNodes, kWalkLength));
    std::vector<float> noise(kNodes);
    noise[1] = 1;
    skipgram_update(context, as_matrix(walk.view(), 1, kWalkLength),
                    NodeDistribution(context, noise), tables.view().row_block(0, kNodes),
                    tables.view().row_block(kNodes, kNodes), {}, {.learning_rate = 1e-5F});
    HostMatrix<> change = to_host(context, tables.view());
    std::ranges::transform(change.values, before.values, change.values.begin(), std::minus{});
    return change;
  }

  WalkPlan plan_;
  NodeDistribution noise_;
  Matrix<NodeId> walks_;
  Matrix<> embeddings_;
  Matrix<> contexts_;
  SkipGramOptions options_;
};

std::unique_ptr<Case> skipgram_in_fp32(Setting setting, int width) {
  ContextOptions options = backend_of(setting.context).options();
  options.precision = Precision::StrictFp32;
  const auto choices = backend_of(setting.context).tuning_choices();
  setting.context = setting.platform.context(options);
  for (const auto& choice : choices) backend_of(setting.context).tune(choice.name, choice.value);
  return std::make_unique<SkipGramCase>(setting, width);
}

}  // namespace

void add_walk_cases(const Options& options, std::vector<Recipe>& recipes) {
  recipes.push_back(recipe<WalkCase>("walk", "uniform", WalkBias{}));
  for (const WalkBias bias : options.biases) {
    recipes.push_back(recipe<WalkCase>("node2vec", fmt::format("{:g}:{:g}", bias.p, bias.q), bias));
  }
  for (const int width : options.widths) {
    recipes.push_back(recipe<SkipGramCase>("skipgram", std::to_string(width), width));
    recipes.push_back({"skipgram_fp32", std::to_string(width),
                       [=](const Setting& setting) { return skipgram_in_fp32(setting, width); }});
  }
}

}  // namespace hopvec::bench
