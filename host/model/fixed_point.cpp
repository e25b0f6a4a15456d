#include "host/model/fixed_point.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/model/matrices.hpp"
#include "host/ops/dense.hpp"
#include "host/runtime/context_access.hpp"
#include "host/sparse/split_plan.hpp"

namespace hopvec {
namespace {

constexpr Epilogue kSquash{Activation::Tanh};
/// A round is one launch, and convergence is checked only between rounds.
constexpr int kIterationsPerRound = 5;

AggregationPlan contracting_plan(Context& context, CsrView rows, float contraction,
                                 const std::shared_ptr<SplitRows>& split) {
  std::vector<double> totals(rows.rows);
  for_each_entry(rows, [&](NodeId row, NodeId, float w) { totals[row] += std::abs(w); });
  const auto share = [&](NodeId row, NodeId, float w) {
    return totals[row] > 0 ? contraction * w / totals[row] : 0;
  };
  const std::vector<float> weights = new_weights(rows, share);
  rows.weights = weights.data();
  return split ? split_plan(context, rows, split, {}) : AggregationPlan(context, rows);
}

/// By then only rounding is left, which further iterations would not remove.
int most_rounds_for(float settled_change, float contraction) {
  const double iterations = 2 * std::ceil(std::log(settled_change) / std::log(contraction));
  return std::max(1, static_cast<int>(std::ceil(iterations / kIterationsPerRound)));
}

}  // namespace

FixedPoint::FixedPoint(Context& context, const Graph& graph, const FixedPointEncoder& encoder,
                       MatrixView<const float> own, std::shared_ptr<SplitRows> split)
    : mixing(context, own.cols, own.cols),
      sent(context, own.rows, own.cols),
      states(context, own.rows, own.cols),
      own_gradient(context, own.rows, own.cols),
      context_(context),
      own_(own),
      split_(std::move(split)),
      plan_(contracting_plan(context, graph.incoming(), encoder.contraction, split_)),
      // Banach: the error is at most the last change over 1 - contraction.
      settled_change_(encoder.tolerance * (1 - encoder.contraction)),
      most_rounds_(most_rounds_for(settled_change_, encoder.contraction)),
      messages_(context, own.rows, encoder.dimensions),
      change_(context, own.rows, encoder.dimensions),
      lengths_(context, 2),
      forward_round_(recorded_round(&FixedPoint::pass_change_on)),
      backward_round_(recorded_round(&FixedPoint::pass_change_back)) {}

void FixedPoint::solve() {
  copy(context_, own_, change_.view());
  zero(context_, messages_.view());
  const auto add_up = [&] {
    copy(context_, own_, states.view());
    aggregate(context_, plan_, messages_.view(), states.view(), {.accumulate = true});
  };
  iterate(forward_round_, add_up, states.view());
}

// `sent` adds up to h * W + sent.
void FixedPoint::pass_change_on() {
  const MatrixView<float> messages_change = states.view();
  matmul(context_, change_.view(), mixing.view(), sent.view(), {.accumulate = true});
  activate_change(context_, kSquash.activation, sent.view(), messages_.view(), messages_change);
  aggregate(context_, plan_, messages_change, change_.view());
}

void FixedPoint::differentiate(MatrixView<const float> states_gradient) {
  copy(context_, states_gradient, change_.view());
  zero(context_, sent.view());
  const auto add_up = [&] {
    copy(context_, states_gradient, own_gradient.view());
    matmul(context_, sent.view(), mixing.view(), own_gradient.view(),
           {.transpose_b = true, .accumulate = true});
  };
  iterate(backward_round_, add_up, own_gradient.view());
  send_back(own_gradient.view(), sent.view());
}

// `sent` adds up to its gradient.
void FixedPoint::pass_change_back() {
  const MatrixView<float> sent_change = own_gradient.view();
  send_back(change_.view(), sent_change);
  scaled_sum(context_, 1, sent.view(), 1, sent_change, sent.view());
  matmul(context_, sent_change, mixing.view(), change_.view(), {.transpose_b = true});
}

void FixedPoint::send_back(MatrixView<const float> states_gradient,
                           MatrixView<float> sent_gradient) {
  aggregate_backward(context_, plan_, states_gradient, sent_gradient);
  activate_backward(context_, kSquash, messages_.view(), {}, sent_gradient, sent_gradient);
}

FixedPoint::Action FixedPoint::recorded_round(void (FixedPoint::*iteration)()) {
  const Action round = [this, iteration] {
    for (int done = 0; done < kIterationsPerRound; ++done) (this->*iteration)();
  };
  return split_ ? round : backend_of(context_).replayable(round);
}

std::array<float, 2> FixedPoint::longest_rows(MatrixView<const float> values) {
  longest_row(context_, change_.view(), lengths_.view().subspan(0, 1));
  longest_row(context_, values, lengths_.view().subspan(1, 1));
  std::array<float, 2> lengths{};
  copy(context_, lengths_.view(), Span<float>{lengths.data(), 2});
  if (!split_) return lengths;
  for (const auto& other : split_->job().gather(lengths)) {
    for (const int at : {0, 1}) {
      if (std::isnan(other[at]) || other[at] > lengths[at]) lengths[at] = other[at];
    }
  }
  return lengths;
}

// A check waits for the device, so there is none in the rounds that would not settle at the pace
// between the last two checks. The rounds at most double, in case the pace quickens.
void FixedPoint::iterate(const Action& round, const Action& add_up,
                         MatrixView<const float> values) {
  double earlier_excess = 0;
  for (int done = 0, rounds = 1; rounds > 0;) {
    for (int i = 0; i < rounds; ++i) round();
    done += rounds;
    add_up();
    const std::array<float, 2> lengths = longest_rows(values);
    const double excess = std::log(double{lengths[0]} / (settled_change_ * lengths[1]));
    if (!(excess > 0)) return;
    const double needed = earlier_excess > excess ? rounds * excess / (earlier_excess - excess) : 1;
    rounds = std::min(static_cast<int>(std::clamp<double>(needed, 1, done)), most_rounds_ - done);
    earlier_excess = excess;
  }
}

}  // namespace hopvec
