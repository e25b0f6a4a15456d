#include "host/ops/aggregation_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "host/graph/csr.hpp"
#include "host/ops/op_call.hpp"

namespace hopvec {
namespace {

using kernels::Hub;
using kernels::Segment;

// It fixes the order of summation, so it depends on nothing but the matrix and the kind of device.
// A GPU walks a chunk at memory latency, which must stay short next to the whole kernel.
std::int32_t chunk_length_for(DeviceKind device, std::int64_t entries) {
  constexpr std::int32_t kOnCpu = 1024;
  constexpr std::uint64_t kChunksToFillGpu = 32768;
  if (device == DeviceKind::Cpu) return kOnCpu;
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

Csr with_self_loops(CsrView csr) {
  Csr looped{csr.rows, csr.cols};
  looped.indices.reserve(csr.entries + csr.rows);
  looped.weights.reserve(csr.entries + csr.rows);
  for (NodeId row = 0; row < csr.rows; ++row) {
    bool has_loop = false;
    for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
      has_loop = has_loop || csr.indices[e] == row;
      looped.indices.push_back(csr.indices[e]);
      looped.weights.push_back(weight_at(csr, e));
    }
    if (!has_loop) {
      looped.indices.push_back(row);
      looped.weights.push_back(1);
    }
    looped.offsets.push_back(std::ssize(looped.indices));
  }
  return looped;
}

Csr gcn_normalized(const OpCall& call, CsrView csr) {
  call.require(csr.rows == csr.cols, "Reduce::Gcn needs a square matrix, but this one is {} x {}",
               csr.rows, csr.cols);
  Csr result = with_self_loops(csr);
  std::vector<double> scale(csr.rows);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    double total = 0;
    for (std::int64_t e = result.offsets[row]; e < result.offsets[row + 1]; ++e) {
      call.require(result.weights[e] >= 0,
                   "Reduce::Gcn needs no negative weight, but row {} has {}", row,
                   result.weights[e]);
      total += result.weights[e];
    }
    scale[row] = total > 0 ? 1 / std::sqrt(total) : 0;
  }
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t e = result.offsets[row]; e < result.offsets[row + 1]; ++e) {
      result.weights[e] =
          static_cast<float>(result.weights[e] * scale[row] * scale[result.indices[e]]);
    }
  }
  return result;
}

void add_transpose(Context& context, CsrView csr, AggregationPlan::Data& plan) {
  std::vector<std::int32_t> positions;
  Csr transposed = transpose(csr, plan.reduce == Reduce::Max ? &positions : nullptr);
  if (plan.reduce == Reduce::Mean) {
    transposed.weights.resize(csr.entries, 1);
    for (std::int64_t e = 0; e < csr.entries; ++e) {
      transposed.weights[e] /= static_cast<float>(row_length(csr, transposed.indices[e]));
    }
  }
  plan.transpose.emplace(context, transposed.view());
  plan.positions = Buffer<std::int32_t>(context, positions);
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

AggregationPlan::AggregationPlan(Context& context, CsrView rows,
                                 const AggregationPlanOptions& options) {
  const OpCall call(context, "AggregationPlan");
  const CheckedCsr checked(context, rows, "AggregationPlan");
  const bool gcn = options.reduce == Reduce::Gcn;
  const Csr normalized = gcn ? gcn_normalized(call, checked.view()) : Csr{};
  const CsrView csr = gcn ? normalized.view() : checked.view();
  Data data{options.reduce, ScheduledRows(context, csr)};
  if (options.backward) add_transpose(context, csr, data);
  data_ = std::make_shared<const Data>(std::move(data));
}

std::int64_t AggregationPlan::rows() const {
  return data_->forward.view().csr.rows;
}

std::int64_t AggregationPlan::cols() const {
  return data_->forward.view().csr.cols;
}

Reduce AggregationPlan::reduce() const {
  return data_->reduce;
}

}  // namespace hopvec
