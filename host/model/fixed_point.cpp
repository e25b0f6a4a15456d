#include "host/model/fixed_point.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/ops/dense.hpp"

namespace hopvec {
namespace {

constexpr Epilogue kSquash{Activation::Tanh};
/// A check waits for the device and costs about as much as an iteration.
constexpr int kIterationsPerCheck = 5;

AggregationPlan contracting_plan(Context& context, CsrView rows, float contraction) {
  std::vector<float> shares(rows.entries);
  for (std::int64_t row = 0; row < rows.rows; ++row) {
    double total = 0;
    for (std::int64_t e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e) {
      total += std::abs(weight_at(rows, e));
    }
    for (std::int64_t e = rows.offsets[row]; total > 0 && e < rows.offsets[row + 1]; ++e) {
      shares[e] = static_cast<float>(contraction * weight_at(rows, e) / total);
    }
  }
  rows.weights = shares.data();
  return {context, rows};
}

}  // namespace

FixedPoint::FixedPoint(Context& context, const Graph& graph, const FixedPointEncoder& encoder)
    : context_(context),
      plan_(contracting_plan(context, graph.incoming(), encoder.contraction)),
      // Banach: the error is at most the last change over 1 - contraction.
      settled_change_(encoder.tolerance * (1 - encoder.contraction)),
      // By then only rounding is left, which further iterations would not remove.
      most_iterations_(2 * static_cast<int>(std::ceil(std::log(settled_change_) /
                                                      std::log(encoder.contraction)))),
      messages_(context, graph.nodes(), encoder.dimensions),
      work_(context, graph.nodes(), encoder.dimensions),
      lengths_(context, graph.nodes()) {}

void FixedPoint::solve(MatrixView<const float> own, MatrixView<const float> sent,
                       MatrixView<const float> mixing, MatrixView<float> states) {
  iterate(states, [&] {
    copy(context_, sent, messages_.view());
    matmul(context_, states, mixing, messages_.view(), {.accumulate = true});
    activate(context_, kSquash, messages_.view());
    copy(context_, own, states);
    aggregate(context_, plan_, messages_.view(), states, {.accumulate = true});
  });
}

void FixedPoint::differentiate(MatrixView<const float> mixing,
                               MatrixView<const float> states_gradient,
                               MatrixView<float> own_gradient, MatrixView<float> sent_gradient) {
  const auto send_back = [&] {
    aggregate_backward(context_, plan_, own_gradient, sent_gradient);
    activate_backward(context_, kSquash, messages_.view(), {}, sent_gradient, sent_gradient);
  };
  copy(context_, states_gradient, own_gradient);
  iterate(own_gradient, [&] {
    send_back();
    copy(context_, states_gradient, own_gradient);
    matmul(context_, sent_gradient, mixing, own_gradient,
           {.transpose_b = true, .accumulate = true});
  });
  send_back();
}

void FixedPoint::iterate(MatrixView<float> values, const std::function<void()>& update) {
  for (int done = 0; done < most_iterations_; done += kIterationsPerCheck) {
    for (int unchecked = 1; unchecked < kIterationsPerCheck; ++unchecked) update();
    copy(context_, values, work_.view());
    update();
    scaled_sum(context_, 1, values, -1, work_.view(), work_.view());
    const float change = longest_row(work_.view());
    copy(context_, values, work_.view());
    if (!(change > settled_change_ * longest_row(work_.view()))) return;
  }
}

float FixedPoint::longest_row(MatrixView<float> values) {
  activate(context_, {.normalize = true}, values, {}, lengths_.view());
  const std::vector<float> lengths = to_host(context_, lengths_.view());
  return lengths.empty() ? 0 : std::ranges::max(lengths);
}

}  // namespace hopvec
