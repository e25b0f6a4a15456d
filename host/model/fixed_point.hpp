#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"
#include "host/distributed/split_rows.hpp"

namespace hopvec {

/// Solves h = own + P * tanh(h * W + sent) for the n x d states h. Row i of P shares the weight
/// `contraction` among the neighbours of i, so if W stretches no vector, the map contracts the
/// longest row of a difference by that factor, whatever the degrees. Its memory is a few matrices
/// like h, however many iterations it takes.
///
/// An iteration multiplies W by the latest change of h, and not by h. TF32 would round h by more
/// than the tolerance, and the states would then go round a cycle without ever settling.
class FixedPoint {
 public:
  /// `own` is on the device, and must outlive it. With `split`, it and every matrix here have one
  /// rank's rows.
  FixedPoint(Context& context, const Graph& graph, const FixedPointEncoder& encoder,
             MatrixView<const float> own, std::shared_ptr<SplitRows> split = {});
  FixedPoint(const FixedPoint&) = delete;
  FixedPoint& operator=(const FixedPoint&) = delete;

  /// Uses `sent` as work space. It always starts from h = own, so that a result depends on the
  /// parameters alone.
  void solve();

  /// Implicit differentiation at the latest solution. `own_gradient` solves the adjoint equation,
  /// which contracts as fast, and `sent` becomes its own gradient. That of W is transpose(h) *
  /// sent.
  void differentiate(MatrixView<const float> states_gradient);

  /// Its iterations are replayed on these, so none may be replaced.
  Matrix<> mixing;  ///< W.
  Matrix<> sent;
  Matrix<> states;
  Matrix<> own_gradient;

 private:
  using Action = std::function<void()>;

  void pass_change_on();
  void pass_change_back();
  void send_back(MatrixView<const float> states_gradient, MatrixView<float> sent_gradient);
  [[nodiscard]] Action recorded_round(void (FixedPoint::*iteration)());
  /// Of the latest change and of `values`, among all the ranks.
  std::array<float, 2> longest_rows(MatrixView<const float> values);
  /// Repeats `round` until `values`, which `add_up` writes, are within the tolerance.
  void iterate(const Action& round, const Action& add_up, MatrixView<const float> values);

  Context context_;
  MatrixView<const float> own_;
  std::shared_ptr<SplitRows> split_;
  AggregationPlan plan_;
  float settled_change_;
  int most_rounds_;
  Matrix<> messages_;  ///< tanh(h * W + sent).
  Matrix<> change_;    ///< What the latest iteration added to the values.
  Buffer<float> lengths_;
  Action forward_round_;
  Action backward_round_;
};

}  // namespace hopvec
