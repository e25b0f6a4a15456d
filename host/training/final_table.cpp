#include "host/training/final_table.hpp"

#include <algorithm>
#include <utility>

#include "host/model/tables.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/huge_pages.hpp"

namespace hopvec {

void FinalTable::read(const Take& take) const {
  constexpr std::int64_t kBlockRows = 8192;
  if (!context_) return take(on_host_.view());
  HostMatrix<> unit{0, cols()};
  const auto take_bytes = [&](MatrixView<const std::byte> bytes) {
    const MatrixView<const float> block{reinterpret_cast<const float*>(bytes.data), bytes.rows,
                                        cols(), cols()};
    if (!unit_rows_) return take(block);
    for (std::int64_t first = 0; first < block.rows; first += kBlockRows) {
      unit.rows = std::min(kBlockRows, block.rows - first);
      unit.values.assign(block.row(first), block.row(first + unit.rows));
      normalize_rows(unit, host_threads(*context_));
      take(unit.view());
    }
  };
  backend_of(*context_).read_rows(detail::bytes_of<const std::byte>(on_device_.view()), take_bytes);
}

HostMatrix<> FinalTable::whole() && {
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
