#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/trainer.hpp"

namespace hopvec {

/// It is given rows in order, in packed blocks in host memory that last for the call.
using TakeBlock = std::function<void(MatrixView<const float> block)>;

/// Of a packed matrix on the context's device, as Backend::read_rows.
void read_blocks(const Context& context, MatrixView<const float> placed, const TakeBlock& take);
/// Of one that `make` writes a few megabytes at a time. `take` may be empty.
void read_made_blocks(std::int64_t rows, std::int64_t cols,
                      const std::function<void(std::int64_t first, MatrixView<float>)>& make,
                      const TakeBlock& take);
/// A `take` that first scales each row to unit length, if asked, and then by `scale`.
TakeBlock rescaling(const Context& context, bool unit_rows, float scale, TakeBlock take);

/// A finished training's embeddings. They stay where they were made until they are read, so a table
/// can go from a device, or from many ranks, to a file without the host holding it.
class FinalTable {
 public:
  using Source = std::function<void(const TakeBlock&)>;

  explicit FinalTable(HostMatrix<> table) : on_host_(std::move(table)) {}
  /// With `unit_rows`, each row is scaled to unit length as it is read.
  FinalTable(Context context, Matrix<> table, bool unit_rows = false)
      : context_(std::move(context)), on_device_(std::move(table)), unit_rows_(unit_rows) {}
  FinalTable(std::int64_t rows, std::int64_t cols, Source source)
      : on_host_{rows, cols}, source_(std::move(source)) {}

  [[nodiscard]] std::int64_t rows() const { return context_ ? on_device_.rows() : on_host_.rows; }
  [[nodiscard]] std::int64_t cols() const { return context_ ? on_device_.cols() : on_host_.cols; }

  void read(const TakeBlock& take) const;
  /// Also frees the device's table.
  [[nodiscard]] HostMatrix<> whole() &&;
  /// In the memory of `home`, without a copy if it is there as it should be.
  [[nodiscard]] Matrix<> placed(Context& home) &&;

 private:
  HostMatrix<> on_host_;
  Source source_;                   ///< If it is set, the matrix above has only a shape.
  std::optional<Context> context_;  ///< None unless it is on the device.
  Matrix<> on_device_;
  bool unit_rows_ = false;
};

struct TrainerAccess {
  /// A trainer that shares its work with the job's other processes. The job must outlive it.
  static Trainer start(Context& context, const Method& method, const Dataset& data,
                       const TrainerOptions& options, Job& job);
  /// As Trainer::finish.
  static FinalTable finish(Trainer trainer);
  /// Writes what model() would with these names, but takes a lookup encoder's table from `table`.
  /// The other ranks do not call it.
  static void save_table(const Trainer& trainer, const FinalTable& table, ModelNames names,
                         const std::filesystem::path& path);
};

}  // namespace hopvec
