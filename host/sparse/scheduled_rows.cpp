#include "host/sparse/scheduled_rows.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "host/graph/csr.hpp"

namespace hopvec {
namespace {

using kernels::Hub;
using kernels::Segment;

// It fixes the order of summation, so it depends on nothing but the matrix and the kind of device.
// A GPU walks a chunk at memory latency, which must stay short next to the whole kernel.
std::int32_t chunk_length_for(DeviceKind device, std::int64_t entries) {
  constexpr std::uint64_t kChunksToFillGpu = 32768;
  if (device == DeviceKind::Cpu) return kCpuChunkLength;
  return static_cast<std::int32_t>(
      std::clamp<std::uint64_t>(std::bit_floor(entries / kChunksToFillGpu), 64, 256));
}

void cut_hubs(CsrView csr, std::int32_t chunk_length, std::vector<Hub>& hubs,
              std::vector<Segment>& chunks) {
  for (NodeId row = 0; row < csr.rows; ++row) {
    const std::int64_t length = row_length(csr, row);
    if (length <= chunk_length) continue;
    hubs.push_back({row, static_cast<std::int32_t>(length),
                    static_cast<std::int32_t>(chunks.size()),
                    static_cast<std::int32_t>(kernels::ceil_div(length, chunk_length))});
    for (std::int64_t done = 0; done < length; done += chunk_length) {
      const auto taken = std::min<std::int64_t>(chunk_length, length - done);
      chunks.push_back({csr.offsets[row] + done, row, static_cast<std::int32_t>(taken)});
    }
  }
}

// The rows of a warp or tile should end together, and long rows should start early. Short rows are
// sorted only within windows, which keeps whatever locality the numbering of the nodes has.
void append_whole_rows(CsrView csr, std::int32_t chunk_length, std::vector<Segment>& segments) {
  constexpr std::int64_t kLongestShortRow = 32;
  constexpr std::int64_t kWindowRows = 2048;
  const auto append_sorted = [&](std::int64_t first, std::int64_t end, std::int64_t shortest,
                                 std::int64_t longest) {
    const auto start = std::ssize(segments);
    for (auto row = static_cast<NodeId>(first); row < end; ++row) {
      const auto length = static_cast<std::int32_t>(row_length(csr, row));
      if (length < shortest || length > longest) continue;
      segments.push_back({csr.offsets[row], row, length});
    }
    std::stable_sort(segments.begin() + start, segments.end(),
                     [](const Segment& a, const Segment& b) { return a.length > b.length; });
  };
  append_sorted(0, csr.rows, kLongestShortRow + 1, chunk_length);
  for (std::int64_t first = 0; first < csr.rows; first += kWindowRows) {
    append_sorted(first, std::min(first + kWindowRows, csr.rows), 0, kLongestShortRow);
  }
}

}  // namespace

ScheduledRows::ScheduledRows(Context& context, CsrView csr)
    : offsets_(context, std::span(csr.offsets, csr.rows + 1)),
      indices_(context, csr.entries + kernels::kIndexPadding),
      weights_(context, std::span(csr.weights, csr.weights == nullptr ? 0 : csr.entries)) {
  copy(context, {csr.indices, csr.entries}, indices_.view().subspan(0, csr.entries));
  zero(context, indices_.view().subspan(csr.entries, kernels::kIndexPadding));

  const Device device = context.device();
  const std::int32_t chunk_length = chunk_length_for(device.kind, csr.entries);
  std::vector<Hub> hubs;
  std::vector<Segment> segments;
  cut_hubs(csr, chunk_length, hubs, segments);
  const auto chunk_count = std::ssize(segments);
  std::int32_t most_chunks = 0;
  for (const Hub& hub : hubs) most_chunks = std::max(most_chunks, hub.chunks);
  if (device.kind != DeviceKind::Cpu) append_whole_rows(csr, chunk_length, segments);
  hubs_ = Buffer<Hub>(context, hubs);
  segments_ = Buffer<Segment>(context, segments);

  view_ = {.csr = {csr.rows, csr.cols, csr.entries, offsets_.data(), indices_.data(),
                   weights_.data(), device},
           .chunk_length = chunk_length,
           .hub_count = hubs_.size(),
           .hubs = hubs_.data(),
           .chunk_count = chunk_count,
           .most_chunks = most_chunks,
           .segments = segments_.data()};
}

}  // namespace hopvec
