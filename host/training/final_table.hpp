#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/trainer.hpp"

namespace hopvec {

/// A finished training's embeddings. They stay where they were made until they are read, so a table
/// can go from a device to a file without the host holding it.
class FinalTable {
 public:
  using Take = std::function<void(MatrixView<const float> block)>;

  explicit FinalTable(HostMatrix<> table) : on_host_(std::move(table)) {}
  /// With `unit_rows`, each row is scaled to unit length as it is read.
  FinalTable(Context context, Matrix<> table, bool unit_rows = false)
      : context_(std::move(context)), on_device_(std::move(table)), unit_rows_(unit_rows) {}

  [[nodiscard]] std::int64_t rows() const { return context_ ? on_device_.rows() : on_host_.rows; }
  [[nodiscard]] std::int64_t cols() const { return context_ ? on_device_.cols() : on_host_.cols; }

  /// Gives `take` all the rows in order, as Backend::read_rows does.
  void read(const Take& take) const;
  /// Also frees the device's table.
  [[nodiscard]] HostMatrix<> whole() &&;
  /// In the memory of `home`, without a copy if it is there as it should be.
  [[nodiscard]] Matrix<> placed(Context& home) &&;

 private:
  HostMatrix<> on_host_;
  std::optional<Context> context_;  ///< None if it is on the host.
  Matrix<> on_device_;
  bool unit_rows_ = false;
};

struct TrainerAccess {
  /// A trainer that shares its work with the job's other processes. The job must outlive it.
  static Trainer start(Context& context, const Method& method, const Dataset& data,
                       const TrainerOptions& options, Job& job);
  /// As Trainer::finish.
  static FinalTable finish(Trainer trainer);
};

}  // namespace hopvec
