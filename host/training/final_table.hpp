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
  FinalTable(Context context, Matrix<> table)
      : on_device_(OnDevice{std::move(context), std::move(table)}) {}

  [[nodiscard]] std::int64_t rows() const {
    return on_device_ ? on_device_->table.rows() : on_host_.rows;
  }
  [[nodiscard]] std::int64_t cols() const {
    return on_device_ ? on_device_->table.cols() : on_host_.cols;
  }

  /// Scales each row to unit length.
  void normalize(int threads);

  /// Gives `take` all the rows in order, as Backend::read_rows does.
  void read(const Take& take) const;
  /// Also frees the device's table.
  [[nodiscard]] HostMatrix<> whole() &&;

 private:
  struct OnDevice {
    Context context;
    Matrix<> table;
    int normalizing_threads = 0;  ///< None if the rows keep their lengths.
  };

  HostMatrix<> on_host_;
  std::optional<OnDevice> on_device_;
};

struct TrainerAccess {
  /// A trainer that shares its work with the job's other processes. The job must outlive it.
  static Trainer start(Context& context, const Method& method, const Dataset& data,
                       const TrainerOptions& options, Job& job);
  /// As Trainer::finish.
  static FinalTable finish(Trainer trainer);
};

}  // namespace hopvec
