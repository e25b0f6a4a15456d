#include "host/training/final_table.hpp"

#include <algorithm>
#include <utility>

#include "host/model/tables.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/huge_pages.hpp"

namespace hopvec {

void read_blocks(const Context& context, MatrixView<const float> placed, const TakeBlock& take) {
  backend_of(context).read_rows(
      detail::bytes_of<const std::byte>(placed), [&](MatrixView<const std::byte> bytes) {
        take({reinterpret_cast<const float*>(bytes.data), bytes.rows, placed.cols, placed.cols});
      });
}

void read_made_blocks(std::int64_t rows, std::int64_t cols,
                      const std::function<void(std::int64_t, MatrixView<float>)>& make,
                      const TakeBlock& take) {
  constexpr std::int64_t kBlockValues = 1 << 20;
  auto room = HostMatrix<>::zeros(std::clamp<std::int64_t>(kBlockValues / cols, 1, rows), cols);
  for (std::int64_t first = 0; first < rows; first += room.rows) {
    const MatrixView<float> block = room.view().row_block(0, std::min(room.rows, rows - first));
    make(first, block);
    if (take) take(block);
  }
}

TakeBlock rescaling(const Context& context, bool unit_rows, float scale, TakeBlock take) {
  constexpr std::int64_t kBlockRows = 8192;
  if (!take || (!unit_rows && scale == 1)) return take;
  return [=, take = std::move(take)](MatrixView<const float> block) {
    HostMatrix<> scaled{0, block.cols};
    for (std::int64_t first = 0; first < block.rows; first += kBlockRows) {
      scaled.rows = std::min(kBlockRows, block.rows - first);
      scaled.values.assign(block.row(first), block.row(first + scaled.rows));
      if (unit_rows) normalize_rows(scaled, host_threads(context));
      for (float& value : scaled.values) value *= scale;
      take(scaled.view());
    }
  };
}

void FinalTable::read(const TakeBlock& take) const {
  if (source_) return source_(take);
  if (!context_) return take(on_host_.view());
  read_blocks(*context_, on_device_.view(), rescaling(*context_, unit_rows_, 1, take));
}

HostMatrix<> FinalTable::whole() && {
  if (source_) {
    std::vector<float>& values = on_host_.values;
    values.reserve(rows() * cols());
    read([&](auto block) { values.insert(values.end(), block.data, block.row(block.rows)); });
  }
  if (!context_) return std::move(on_host_);
  HostMatrix<> table{rows(), cols()};
  resize_huge(table.values, table.rows * table.cols);
  copy(*context_, on_device_.view(), table.view());
  if (unit_rows_) normalize_rows(table, host_threads(*context_));
  on_device_ = {};
  return table;
}

Matrix<> FinalTable::placed(Context& home) && {
  if (context_ && context_->device() == home.device() && !unit_rows_) return std::move(on_device_);
  Matrix<> table(home, rows(), cols());
  std::int64_t done = 0;
  read([&](MatrixView<const float> block) {
    copy(home, block, table.view().row_block(std::exchange(done, done + block.rows), block.rows));
  });
  return table;
}

}  // namespace hopvec
