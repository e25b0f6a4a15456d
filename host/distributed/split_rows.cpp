#include "host/distributed/split_rows.hpp"

#include <ranges>

#include "host/runtime/context_access.hpp"
#include "kernels/common/elementwise.hpp"

namespace hopvec {

std::shared_ptr<SplitRows> SplitRows::of(Job& job, CsrView rows) {
  // A row's products and passes take about as long as this many of its entries.
  constexpr std::int64_t kEntriesPerRow = 32;
  // A run then starts a draw of dropout, whatever the width.
  constexpr std::int64_t kStride = kernels::kDropoutsPerDraw;
  const auto work_before = [&](std::int64_t row) {
    return rows.offsets[row] + kEntriesPerRow * row;
  };
  const auto all_rows = std::views::iota(NodeId{0}, static_cast<NodeId>(rows.rows));
  std::vector<std::int64_t> starts{0};
  for (int rank = 1; rank < job.ranks(); ++rank) {
    const std::int64_t due = work_before(rows.rows) * rank / job.ranks();
    const NodeId row = *std::ranges::lower_bound(all_rows, due, {}, work_before);
    starts.push_back(std::max(starts.back() + kStride, row / kStride * kStride));
  }
  if (starts.back() >= rows.rows) return nullptr;
  starts.push_back(rows.rows);
  return std::make_shared<SplitRows>(job, std::move(starts));
}

std::byte* SplitRows::reserve(Context& context, Buffer<std::byte>& room, std::int64_t bytes) {
  if (room.size() >= bytes) return room.data();
  room = {};
  room = {context, bytes};
  return room.data();
}

void SplitRows::complete(Context& context, detail::Bytes matrix) const {
  Exchange exchange;
  for (int turn = 1; turn < job_.ranks(); ++turn) {
    const int peer = (job_.rank() + turn) % job_.ranks();
    exchange.send(peer, own().of(matrix));
    exchange.receive(peer, rows_of(peer).of(matrix));
  }
  job_.start(context, exchange);
  job_.wait();
}

// One rank's terms at a time, so that what arrives takes 1 / N of a room.
MatrixView<const float> SplitRows::sum_own(Context& context, MatrixView<float> terms) {
  const MatrixView<float> sums = own().of(terms);
  MatrixView<float> arrived = sums;
  arrived.data =
      reinterpret_cast<float*>(reserve(context, arrivals_, sums.rows * sums.cols * sizeof(float)));
  if (job_.rehearsing()) return sums;
  for (int turn = 1; turn < job_.ranks(); ++turn) {
    const int next = (job_.rank() + turn) % job_.ranks();
    Exchange exchange;
    exchange.send(next, rows_of(next).of(terms));
    exchange.receive((job_.rank() + job_.ranks() - turn) % job_.ranks(), arrived);
    job_.start(context, exchange);
    job_.wait();
    backend_of(context).scaled_sum({1, sums, 1, arrived, sums});
  }
  return sums;
}

}  // namespace hopvec
