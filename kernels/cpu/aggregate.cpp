// out[v] = the sum, mean or maximum of w * x[u] over the entries (u, w) of row v.
//
// Threads take runs of rows, from a queue unless the result is small. Hubs are first reduced chunk
// by chunk, by all threads, and a hub's chunks are merged in their own order, so the result is
// deterministic, and the same in any order of the rows.
#include "kernels/cpu/aggregate.hpp"

#include <algorithm>

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/bands.hpp"

namespace hopvec::kernels {
namespace cpu {

RowAggregator::RowAggregator(const PlannedRows& rows, Reduction reduction, std::int64_t width,
                             ScratchLayout& layout)
    : rows_(rows),
      partials_{nullptr, rows.chunk_count, width, width},
      positions_{nullptr, reduction == Reduction::Max ? rows.chunk_count : 0, width, width} {
  partials_array_ = layout.add<float>(partials_.rows * width);
  positions_array_ = layout.add<std::int32_t>(positions_.rows * width);
}

void RowAggregator::reduce_chunks(const Gather& inputs, std::byte* scratch, int threads) {
  if (rows_.chunk_count == 0) return;
  partials_.data = partials_array_.in(scratch);
  positions_.data = positions_array_.in(scratch);
  constexpr std::int64_t kLongestRun = 4;
  for_each_run(rows_.chunk_count, kLongestRun, threads,
               [&](std::int64_t first, std::int64_t count) {
                 for (std::int64_t chunk = first; chunk < first + count; ++chunk)
                   reduce_chunk(inputs, chunk);
               });
}

void RowAggregator::reduce_chunk(Gather gather, std::int64_t chunk) const {
  const Segment& segment = rows_.segments[chunk];
  const std::int64_t offsets[] = {segment.first, segment.first + segment.length};
  if (gather.reduction == Reduction::Mean) gather.reduction = Reduction::Sum;
  gather.csr.offsets = offsets;
  if (gather.shifts != nullptr) gather.shifts += segment.row;
  gather.out_ids = gather.argmax_ids = nullptr;
  gather.out = partials_.row_block(chunk, 1);
  gather.argmax = positions_.empty() ? positions_ : positions_.row_block(chunk, 1);
  gather.accumulate = false;
  gather.stream = false;
  run(gather);
}

void RowAggregator::reduce_rows(const Gather& gather, std::int64_t first) const {
  const Hub* const end = rows_.hubs + rows_.hub_count;
  const Hub* hub = std::partition_point(rows_.hubs, end, [&](Hub h) { return h.row < first; });
  std::int64_t done = 0;
  for (; hub != end && hub->row < first + gather.out.rows; ++hub) {
    const std::int64_t at = hub->row - first;
    run(gather.rows(done, at - done));
    if (gather.reduction == Reduction::Max) {
      merge_maxima(*hub, gather.rows(at, 1));
    } else {
      merge_sums(*hub, gather.rows(at, 1));
    }
    done = at + 1;
  }
  run(gather.rows(done, gather.out.rows - done));
}

void RowAggregator::merge_sums(const Hub& hub, const Gather& row) const {
  float* const total = partials_.row(hub.first_chunk);
  for (std::int32_t c = 1; c < hub.chunks; ++c) {
    const float* partial = partials_.row(hub.first_chunk + c);
    for (std::int64_t col = 0; col < partials_.cols; ++col) total[col] += partial[col];
  }
  const float divisor = row.reduction == Reduction::Mean ? static_cast<float>(hub.length) : 1;
  float* const out = row.out_row(0);
  for (std::int64_t col = 0; col < partials_.cols; ++col) {
    out[col] = total[col] / divisor + (row.accumulate ? out[col] : 0);
  }
}

void RowAggregator::merge_maxima(const Hub& hub, const Gather& row) const {
  float* const best = partials_.row(hub.first_chunk);
  std::int32_t* const where = positions_.row(hub.first_chunk);
  for (std::int32_t c = 1; c < hub.chunks; ++c) {
    for (std::int64_t col = 0; col < partials_.cols; ++col) {
      const float value = partials_.row(hub.first_chunk + c)[col];
      if (!beats(value, best[col])) continue;
      best[col] = value;
      where[col] = c * rows_.chunk_length + positions_.row(hub.first_chunk + c)[col];
    }
  }
  float* const out = row.out_row(0);
  for (std::int64_t col = 0; col < partials_.cols; ++col) {
    out[col] = best[col] + (row.accumulate ? out[col] : 0);
  }
  if (!row.argmax.empty()) std::copy_n(where, partials_.cols, row.argmax_row(0));
}

OrderedRows in_best_order(const PlannedRows& rows, const Features& x) {
  // A smaller x stays in the shared cache in any order, and results are cheapest written in theirs.
  constexpr std::int64_t kLeastBytes = 8 << 20;
  const auto bytes = [](auto all) { return all.rows * all.cols * std::int64_t{sizeof *all.data}; };
  if (rows.ordered == nullptr || std::visit(bytes, x) <= kLeastBytes) return {rows};
  OrderedRows ordered = *rows.ordered;
  ordered.rows.csr.weights = rows.csr.weights;
  return ordered;
}

namespace {

/// The first row of one of `parts` runs of about equal work.
std::int64_t first_row_of(const CsrView& csr, int part, int parts) {
  constexpr std::int64_t kCostOfRow = 4;
  const std::int64_t before = (csr.entries + kCostOfRow * csr.rows) * part / parts;
  return std::partition_point(csr.offsets, csr.offsets + csr.rows,
                              [&](const std::int64_t& offset) {
                                return offset + kCostOfRow * (&offset - csr.offsets) < before;
                              }) -
         csr.offsets;
}

void gather_all(Backend& backend, int most_threads, const PlannedRows& given, Gather gather) {
  constexpr std::int64_t kLongestRun = 512;
  const OrderedRows ordered = in_best_order(given, gather.x);
  const PlannedRows& rows = ordered.rows;
  gather.csr = rows.csr;
  gather.out_ids = gather.argmax_ids = ordered.ids;
  gather.shifts = ordered.shifts;
  const int threads = threads_for(rows.csr, gather.out.cols, most_threads);
  ScratchLayout layout;
  RowAggregator aggregator(rows, gather.reduction, gather.out.cols, layout);
  aggregator.reduce_chunks(gather, backend.scratch(layout.bytes()), threads);

  // A small result stays in the cache of the core that wrote it, whose next operation reads about
  // the same rows. A queue would scatter them.
  constexpr std::int64_t kCoreCacheFloats = 256 << 10;
  if (threads > 1 && gather.out.rows * gather.out.cols <= threads * kCoreCacheFloats) {
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int part = 0; part < threads; ++part) {
      const std::int64_t first = first_row_of(rows.csr, part, threads);
      aggregator.reduce_rows(gather.rows(first, first_row_of(rows.csr, part + 1, threads) - first),
                             first);
    }
    return;
  }
  gather.stream = worth_streaming(gather.out);
  for_each_run(gather.out.rows, kLongestRun, threads, [&](std::int64_t first, std::int64_t count) {
    aggregator.reduce_rows(gather.rows(first, count), first);
  });
}

}  // namespace
}  // namespace cpu

void CpuBackend::aggregate(const AggregateArgs& args) {
  const auto bands_suit = [&](auto x) { return args.banded->suit(x.cols, sizeof *x.data); };
  if (args.banded != nullptr && std::visit(bands_suit, args.x)) {
    cpu::aggregate_bands(*this, threads_, args);
    const PlannedRows& rest = args.banded->rest;
    if (rest.csr.entries == 0) return;
    return cpu::gather_all(*this, threads_, rest,
                           {.csr = rest.csr, .x = args.x, .out = args.out, .accumulate = true});
  }
  const GatherChoice choice = args.choice.value_or(GatherChoice{});
  PlannedRows rows = args.rows;
  if (choice.own_order) rows.ordered = nullptr;
  const auto gather_slices = [&]<typename T>(MatrixView<const T> x) {
    const std::int64_t step =
        choice.slice_bytes == 0 ? x.cols : choice.slice_bytes / std::int64_t{sizeof(T)};
    for (std::int64_t first = 0; first < x.cols; first += step) {
      const auto slice = [&](auto all) {
        return all.cols == 0 ? all : all.col_block(first, std::min(step, x.cols - first));
      };
      cpu::gather_all(*this, threads_, rows,
                      {rows.csr, args.reduction, slice(x), slice(args.out), slice(args.argmax),
                       args.accumulate});
    }
  };
  std::visit(gather_slices, args.x);
}

std::vector<GatherChoice> CpuBackend::gather_choices(const AggregateArgs& args) const {
  if (args.banded != nullptr) return {};
  const auto row_bytes = std::visit([](auto x) { return x.cols * sizeof *x.data; }, args.x);
  std::vector<GatherChoice> choices{{}};
  for (const int bytes : {512, 256}) {
    if (row_bytes >= std::size_t{2} * bytes) choices.push_back({.slice_bytes = bytes});
  }
  if (args.rows.ordered != nullptr) choices.push_back({.own_order = true});
  return choices;
}

void CpuBackend::max_backward(const MaxBackwardArgs& args) {
  cpu::gather_all(*this, threads_, args.transpose,
                  {.csr = args.transpose.csr,
                   .x = args.out_gradient,
                   .out = args.x_gradient,
                   .accumulate = args.accumulate,
                   .positions = args.positions,
                   .winners = args.argmax});
}

}  // namespace hopvec::kernels
