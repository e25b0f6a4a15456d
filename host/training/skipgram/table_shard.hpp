#pragma once

#include <cstdint>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/ops/optimizer.hpp"
#include "host/training/skipgram/partition_plan.hpp"

namespace hopvec {

/// One rank's shard of a table, which starts as zeros. One part at a time is on the device, and the
/// host holds the shard only if it has several.
class TableShard {
 public:
  /// Only a shard that `turns` has the spare buffer that turn_to() needs.
  TableShard(Context& context, const PartitionPlan& plan, int dimensions, bool turns);

  [[nodiscard]] MatrixView<float> resident() { return resident_.view(); }
  /// Zero between updates.
  [[nodiscard]] MatrixView<float> gradient() { return gradient_.view(); }
  /// Of the values, on the host and the device together.
  [[nodiscard]] std::int64_t bytes() const;

  void load(int part);
  void store(int part);

  /// In place of load() and store(), for parts that take turns. Makes `part` resident, and leaves
  /// it to move_aside() to write back the part that it replaces and to fetch the one after it.
  void turn_to(int part);
  /// Carries those two copies on, beside the queued work, until `share` of them is done.
  void move_aside(double share);
  /// Stores what turn_to() has left on the device.
  void end_turns();

  /// Subtracts the gradient of these rows of the resident part.
  void descend(Span<const NodeId> rows);
  /// Takes the next rank's shard in place of this one. It ends the turns.
  void pass_on(Job& job);
  /// Where a stored part lies.
  [[nodiscard]] MatrixView<float> home(int part);
  /// Every part, one after the other. The resident part must be stored.
  [[nodiscard]] MatrixView<float> whole() { return parts_.rows > 0 ? parts_.view() : resident(); }

 private:
  /// The spare buffer's first `moved` rows are of the arriving part, and the rest of the leaving.
  struct Exchange {
    std::optional<int> leaving = {};
    std::optional<int> arriving = {};
    std::int64_t moved = 0;
  };

  Context context_;
  Matrix<> resident_;
  Matrix<> gradient_;
  Matrix<> spare_;
  std::optional<int> turn_;  ///< The part that turn_to() made resident.
  Exchange exchange_;
  Optimizer optimizer_;
  std::uint64_t updates_ = 0;
  HostMatrix<> parts_;
};

}  // namespace hopvec
