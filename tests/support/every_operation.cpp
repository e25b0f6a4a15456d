#include "tests/support/every_operation.hpp"

#include "tests/support/graphs.hpp"

namespace hopvec::test {

Csr EveryOperation::graph() {
  return random_csr({.rows = kNodes, .cols = kNodes, .hub_rows = {1500}});
}

EveryOperation::EveryOperation(const Context& context, const AggregationPlan& sums,
                               const WalkPlan& walks)
    : context_(context), sums_(sums), walk_plan_(walks) {
  for (const auto strategy :
       {LayerStrategy::Fused, LayerStrategy::TransformFirst, LayerStrategy::AggregateFirst}) {
    layers_.emplace_back(
        context_, sums_,
        LayerOptions{kWidth, 0, kWidth, Combine::Sum, {Activation::Tanh, true}, strategy});
  }
}

void EveryOperation::step() {
  convert(context_, x_.view(), halves_.view());
  aggregate(context_, maxima_, halves_.view(), y_.view(), {.argmax = argmax_.view()});
  aggregate_backward(context_, maxima_, y_.view(), gradient_.view(), {.argmax = argmax_.view()});
  dropout(context_, gradient_.view(), gradient_.view(), 0.5F, {.step = step_});
  matmul(context_, gradient_.view(), weights_.view(), x_.view());
  activate(context_, {Activation::Sigmoid}, x_.view());
  edge_dot(context_, sums_, x_.view(), y_.view(), dots_.view());
  step_attention();
  step_layers();
  step_pairs();
  advance(context_, counter_.view());
}

void EveryOperation::step_attention() {
  const auto first_row = [](Matrix<>& of) {
    return Span<float>{of.view().data, kWidth, of.view().device};
  };
  const AttentionInputs inputs{x_.view(), {}, x_.view(), first_row(weights_)};
  const AttentionOptions options{
      .score = AttentionScore::Gatv2, .dropout = 0.5F, .key = {.step = step_}};
  const MatrixView<float> statistics = y_.view().col_block(0, 2);
  attention(context_, sums_, inputs, {gradient_.view(), statistics}, options);
  attention_backward(context_, sums_, inputs, {x_.view(), statistics},
                     {gradient_.view(), {}, table_.view(), first_row(weights_gradient_)}, options);
  copy(context_, table_.view(), x_.view());
}

void EveryOperation::step_layers() {
  const LayerInputs<> inputs{x_.view(), x_.view(), weights_.view()};
  for (Layer& layer : layers_) {
    layer.forward(context_, inputs, y_.view());
    softmax_cross_entropy(context_, y_.view(), labels_.view(), rows_.view(), gradient_.view(),
                          totals_.view());
    layer.backward(context_, inputs, y_.view(), gradient_.view(),
                   {table_.view(), table_.view(), weights_gradient_.view()});
    dense_optimizer_.update(context_, weights_.view(), weights_gradient_.view(), step_);
  }
  sigmoid_cross_entropy(context_, y_.view(), x_.view(), rows_.view(), gradient_.view(),
                        totals_.view());
  activate_backward(context_, {Activation::Tanh}, y_.view(), {}, gradient_.view(),
                    gradient_.view());
}

void EveryOperation::step_pairs() {
  draw_nodes(context_, noise_, drawn_.view(), {.step = step_});
  random_walks(context_, walk_plan_, walks_.view(), {.starts = drawn_.view()});
  skipgram_update(context_, walks_.view(), noise_, x_.view(), table_.view(), {}, {.window = 2});
  top_k(context_, {x_.view(), table_.view()}, walks_.view().col_block(0, 2),
        y_.view().col_block(0, 2));
  candidate_softmax(context_, {x_.view(), table_.view(), drawn_.view()},
                    {gradient_.view(), y_.view()}, {});
  pair_loss(context_, {drawn_.view(), labels_.view(), {}, walks_.view()},
            {table_.view(), table_.view()}, {gradient_.view(), gradient_.view()},
            totals_.view().subspan(0, 1));
  row_optimizer_.update_rows(context_, x_.view(), gradient_.view(), drawn_.view(), step_);
}

std::vector<float> EveryOperation::state() {
  std::vector<float> all = to_host(context_, dots_.view());
  for (const Matrix<>* matrix : {&x_, &y_, &table_, &weights_}) {
    const HostMatrix<> part = to_host(context_, matrix->view());
    all.insert(all.end(), part.values.begin(), part.values.end());
  }
  all.push_back(static_cast<float>(to_host(context_, totals_.view())[kTotalLoss]));
  return all;
}

}  // namespace hopvec::test
