#pragma once

#include <cstdint>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/optimizer.hpp"
#include "host/training/partition_plan.hpp"

namespace hopvec {

/// One rank's shard of a table, which starts as zeros. One part at a time is on the device, and the
/// host holds the shard only if it has several.
class TableShard {
 public:
  TableShard(Context& context, const PartitionPlan& plan, int dimensions);

  [[nodiscard]] MatrixView<float> resident() { return resident_.view(); }
  /// Zero between updates.
  [[nodiscard]] MatrixView<float> gradient() { return gradient_.view(); }
  /// Of the values, on the host and the device together.
  [[nodiscard]] std::int64_t bytes() const;

  void load(int part);
  void store(int part);
  /// Subtracts the gradient of these rows of the resident part.
  void descend(Span<const NodeId> rows);
  /// Takes the next rank's shard in place of this one. The resident part must be stored.
  void pass_on();
  [[nodiscard]] HostMatrix<> copy_of(int part);
  /// Every part, one after the other. The resident part must be stored.
  [[nodiscard]] MatrixView<float> whole() { return parts_.rows > 0 ? parts_.view() : resident(); }

 private:
  [[nodiscard]] MatrixView<float> home(int part);

  Context context_;
  Matrix<> resident_;
  Matrix<> gradient_;
  Optimizer optimizer_;
  std::uint64_t updates_ = 0;
  HostMatrix<> parts_;
};

}  // namespace hopvec
