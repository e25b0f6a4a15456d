// The negative-sampling loss and both gradients, for the graph's first entries as pairs.
#include "hopvec/ops/pair_loss.hpp"

#include <algorithm>
#include <cmath>

#include "bench/cases/case.hpp"
#include "bench/cases/check.hpp"
#include "hopvec/ops/sample.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::bench {
namespace {

constexpr int kNegatives = 5;

struct HostPairs {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<NodeId> negatives;
};

struct DevicePairs {
  DevicePairs(Context& context, const HostPairs& host)
      : sources(context, host.sources),
        targets(context, host.targets),
        negatives(context, host.negatives) {}

  [[nodiscard]] Pairs view() const {
    return {sources.view(),
            targets.view(),
            {},
            as_matrix(negatives.view(), sources.size(), kNegatives)};
  }

  Buffer<NodeId> sources;
  Buffer<NodeId> targets;
  Buffer<NodeId> negatives;
};

HostPairs first_entries(CsrView graph, std::int64_t most) {
  const std::int64_t count = std::min(graph.entries, most);
  HostPairs pairs{
      {}, {graph.indices, graph.indices + count}, std::vector<NodeId>(count * kNegatives)};
  for (NodeId row = 0; std::ssize(pairs.sources) < count; ++row) {
    pairs.sources.resize(std::min(graph.offsets[row + 1], count), row);
  }
  Context host;
  draw_nodes(host, NodeDistribution(host, std::vector<float>(graph.rows, 1)),
             {pairs.negatives.data(), count * kNegatives}, {});
  return pairs;
}

enum class Role { Any, Target };  // A negative is a target too.

/// The pairs that name a chosen node in that role, with each node passed through `rename`.
template <typename Rename>
HostPairs pairs_naming(const HostPairs& all, const std::vector<bool>& chosen, Role role,
                       Rename&& rename) {
  HostPairs some;
  for (std::size_t pair = 0; pair < all.sources.size(); ++pair) {
    const auto negatives = std::span(all.negatives).subspan(pair * kNegatives, kNegatives);
    if ((role == Role::Any && chosen[all.sources[pair]]) || chosen[all.targets[pair]] ||
        std::ranges::any_of(negatives, [&](NodeId node) { return chosen[node]; })) {
      some.sources.push_back(rename(all.sources[pair]));
      some.targets.push_back(rename(all.targets[pair]));
      for (const NodeId node : negatives) some.negatives.push_back(rename(node));
    }
  }
  return some;
}

class PairLossCase final : public Case {
 public:
  PairLossCase(const Setting& setting, int width)
      : Case(setting),
        host_pairs_(first_entries(graph_, setting.options.pairs)),
        pairs_(context_, host_pairs_),
        sources_(random_matrix(context_, graph_.rows, width, kBound)),
        targets_(random_matrix(context_, graph_.rows, width, kBound)),
        source_gradients_(context_, graph_.rows, width),
        target_gradients_(context_, graph_.rows, width),
        loss_(context_, 1) {}

  void run() override {
    pair_loss(context_, pairs_.view(), {sources_.view(), targets_.view()},
              {source_gradients_.view(), target_gradients_.view()}, loss_.view());
  }

  /// The gradients of some nodes depend only on the pairs that name them.
  void check() override {
    Renumbering number(graph_.rows);
    std::vector<bool> chosen(graph_.rows);
    for (const NodeId pair : spread(pairs_.sources.size(), kSampledPairs)) {
      for (const NodeId node : {host_pairs_.sources[pair], host_pairs_.targets[pair]}) {
        number(node);
        chosen[node] = true;
      }
    }
    const std::vector<NodeId> rows = number.nodes();

    Context reference = reference_context();
    const DevicePairs some(reference, pairs_naming(host_pairs_, chosen, Role::Any, number));
    const DevicePairs aimed(reference, pairs_naming(host_pairs_, chosen, Role::Target, number));
    const HostMatrix<> sources = fetch(context_, sources_.view(), number.nodes());
    const HostMatrix<> targets = fetch(context_, targets_.view(), number.nodes());
    auto source_gradients = HostMatrix<>::zeros(sources.rows, sources.cols);
    auto target_gradients = source_gradients;
    double loss = 0;
    // One table at a time, or a hub's pairs would have the reference sum a million unchecked rows.
    pair_loss(reference, some.view(), {sources.view(), targets.view()},
              {source_gradients.view(), {}}, {&loss, 1});
    pair_loss(reference, aimed.view(), {sources.view(), targets.view()},
              {{}, target_gradients.view()}, {});
    source_gradients.rows = target_gradients.rows = std::ssize(rows);

    check_loss(pairs_naming(host_pairs_, chosen, Role::Any, std::identity{}), loss);
    zero(context_, source_gradients_.view());
    zero(context_, target_gradients_.view());
    run();
    require_close("the sources' gradient", fetch(context_, source_gradients_.view(), rows),
                  source_gradients, kTolerance);
    require_close("the targets' gradient", fetch(context_, target_gradients_.view(), rows),
                  target_gradients, kTolerance);
  }

  [[nodiscard]] Work work() const override {
    // Each row that is named is read, and its gradient is read and written.
    const auto pairs = static_cast<double>(pairs_.sources.size());
    const double targets = pairs * (1 + kNegatives);
    const double rows = host_pairs_.sources.back() + 1 + nodes() * -std::expm1(-targets / nodes());
    const double row_bytes = 12 * static_cast<double>(sources_.cols());
    return {.items = pairs,
            .bytes = 4 * (pairs + targets) + rows * row_bytes,
            .gathered_bytes = targets * row_bytes};
  }

 private:
  static constexpr float kBound = 0.1F;
  static constexpr std::int64_t kSampledPairs = 16;
  /// A hub's gradient is a sum in fp32 of up to millions of terms, in any order.
  static constexpr double kTolerance = 10 * kFp32Tolerance;

  void check_loss(const HostPairs& some, double expected) {
    zero(context_, loss_.view());
    const DevicePairs pairs(context_, some);
    pair_loss(context_, pairs.view(), {sources_.view(), targets_.view()}, {}, loss_.view());
    const double loss = to_host(context_, loss_.view())[0];
    require(std::abs(loss - expected) <= kFp32Tolerance * expected,
            "the loss is {}, and should be {}", loss, expected);
  }

  HostPairs host_pairs_;
  DevicePairs pairs_;
  Matrix<> sources_;
  Matrix<> targets_;
  Matrix<> source_gradients_;
  Matrix<> target_gradients_;
  Buffer<double> loss_;
};

}  // namespace

void add_pair_cases(const Options& options, std::vector<Recipe>& recipes) {
  for (const int width : options.widths) {
    recipes.push_back(recipe<PairLossCase>("pair_loss", std::to_string(width), width));
  }
}

}  // namespace hopvec::bench
