#pragma once

#include <array>
#include <cstdint>

#include "hopvec/ops/aggregate.hpp"
#include "hopvec/ops/sample.hpp"
#include "host/training/training.hpp"

namespace hopvec {

/// How often ranks that each hold whole tables combine their changes. In a round, each row is
/// combined once: one slice of the rows at each step, or all at its end.
struct Rounds {
  explicit Rounds(const TrainingSetup& setup);

  std::int64_t steps;
  std::int64_t step_walks;  ///< Of all the ranks.
  std::int64_t slice_rows;
};

/// What the ranks last agreed their two tables to be. kernels/common/replica_changes.hpp says how
/// changes are combined. Every rank makes each call.
class Replicas {
 public:
  using Tables = std::array<MatrixView<float>, 2>;

  /// An upper bound on what it holds on the device.
  static double bytes(const TrainingSetup& setup);
  /// The tables are the same on every rank, and must outlive it.
  Replicas(const TrainingSetup& setup, const Tables& tables, const NodeDistribution& noise);

  [[nodiscard]] Tables agreed() { return {agreed_[0].view(), agreed_[1].view()}; }
  [[nodiscard]] std::int64_t round_steps() const { return rounds_.steps; }
  [[nodiscard]] std::int64_t held_bytes() const;

  /// Sends off the changes to one slice. The tables may train until finish() merges them.
  void start(std::int64_t step);
  void finish();
  /// Makes the tables the same on every rank.
  void combine_all();

 private:
  /// Those of one table, in a buffer that has a slice of each.
  [[nodiscard]] MatrixView<float> part_of(Matrix<>& changes, int table) const;

  Context context_;
  Job& job_;
  Rounds rounds_;
  Tables tables_;
  std::array<Matrix<>, 2> agreed_;
  AggregationPlan sample_;  ///< Adds up some rows, as frequent as negatives are.
  Matrix<> directions_;     ///< For each table, that of the other's mean row.
  Matrix<> own_;
  Matrix<> summed_;
  Share slice_;
};

}  // namespace hopvec
