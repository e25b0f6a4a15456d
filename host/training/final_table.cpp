#include "host/training/final_table.hpp"

#include <algorithm>
#include <utility>

#include "host/model/tables.hpp"
#include "host/runtime/context_access.hpp"
#include "host/runtime/huge_pages.hpp"

namespace hopvec {
namespace {

void take_normalized(MatrixView<const float> packed, const FinalTable::Take& take, int threads,
                     HostMatrix<>& room) {
  constexpr std::int64_t kBlockRows = 8192;
  for (std::int64_t first = 0; first < packed.rows; first += kBlockRows) {
    room.rows = std::min(kBlockRows, packed.rows - first);
    room.cols = packed.cols;
    room.values.assign(packed.row(first), packed.row(first + room.rows));
    normalize_rows(room, threads);
    take(room.view());
  }
}

}  // namespace

void FinalTable::normalize(int threads) {
  if (on_device_) {
    on_device_->normalizing_threads = threads;
  } else {
    normalize_rows(on_host_, threads);
  }
}

void FinalTable::read(const Take& take) const {
  if (!on_device_) return take(on_host_.view());
  const int threads = on_device_->normalizing_threads;
  HostMatrix<> room;
  const auto take_bytes = [&](MatrixView<const std::byte> bytes) {
    const MatrixView<const float> block{reinterpret_cast<const float*>(bytes.data), bytes.rows,
                                        cols(), cols()};
    threads > 0 ? take_normalized(block, take, threads, room) : take(block);
  };
  backend_of(on_device_->context)
      .read_rows(detail::bytes_of<const std::byte>(on_device_->table.view()), take_bytes);
}

HostMatrix<> FinalTable::whole() && {
  if (!on_device_) return std::move(on_host_);
  HostMatrix<> table{rows(), cols()};
  resize_huge(table.values, table.rows * table.cols);
  copy(on_device_->context, on_device_->table.view(), table.view());
  if (const int threads = on_device_->normalizing_threads) normalize_rows(table, threads);
  on_device_.reset();
  return table;
}

}  // namespace hopvec
