#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/training/skipgram/partition_plan.hpp"

namespace hopvec {

/// The parts of a table that one rank holds, which start as zeros. Unless their home is the device,
/// one at a time is resident there.
class TableShard {
 public:
  /// The parts of the embeddings take turns on the device, and those of the contexts go round the
  /// ring of ranks. Each needs a spare buffer for it.
  enum Role { Embeddings, Contexts };

  TableShard(const TrainingSetup& setup, const PartitionPlan& plan, Role role);

  [[nodiscard]] MatrixView<float> resident();
  /// Which one this rank now has as `part`.
  [[nodiscard]] int partition(int part) const;
  /// Of the values, on the host and the device together.
  [[nodiscard]] std::int64_t bytes() const;

  void load(int part);
  /// Puts the resident part away, with whatever turn_to() has left undone. It stays resident.
  void store();

  /// In place of those two, for the embeddings. Makes `part` resident, and leaves it to
  /// move_aside() to write back the part that it replaces and to fetch the one after it.
  void turn_to(int part);
  /// Carries those two copies on, beside the queued work, until `share` of them is done.
  void move_aside(double share);

  /// Starts to take the next rank's part in place of this one, which is stored. It has arrived
  /// after Job::wait(), which must come between any two calls.
  void pass_on(int part);
  /// Says that a part has been passed on so often. Its values are then due to be overwritten.
  void set_passes(int part, int passes) { passes_[part] = passes % plan_.ranks; }

  /// For a shard that is stored, with nothing on its way. It must outlive the result.
  [[nodiscard]] SpreadTable spread();

 private:
  /// The spare buffer's first `moved` rows are of the arriving part, and the rest of the leaving.
  struct Turn {
    std::optional<int> leaving = {};
    std::optional<int> arriving = {};
    std::int64_t moved = 0;
  };

  [[nodiscard]] bool moves() const { return !plan_.homes.tables_on_device; }
  [[nodiscard]] int holder_of(int partition) const;
  /// A partition's rows among a block of nodes.
  [[nodiscard]] Share rows_in(int partition, std::int64_t first_node, std::int64_t nodes) const;
  void gather_on_first(std::int64_t first, MatrixView<float> block);
  void keep_own_rows(std::int64_t first, MatrixView<const float> block);

  Context context_;
  Job& job_;
  PartitionPlan plan_;
  std::vector<Matrix<>> parts_;  ///< At home.
  std::vector<int> passes_;
  Matrix<> resident_;
  Matrix<> spare_;
  std::optional<int> loaded_;
  Turn turn_;
  std::vector<float> packed_;  ///< A block on its way to the first rank, partition by partition.
};

}  // namespace hopvec
