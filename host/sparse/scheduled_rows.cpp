#include "host/sparse/scheduled_rows.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "host/runtime/counting_context.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/work_space.hpp"

namespace hopvec {
namespace {

using namespace kernels;

// It fixes the order of summation, so it depends on nothing but the matrix and the kind of device.
// A GPU walks a chunk at memory latency, which must stay short next to the whole kernel.
std::int32_t chunk_length_for(DeviceKind device, std::int64_t entries) {
  constexpr std::uint64_t kChunksToFillGpu = 32768;
  if (device == DeviceKind::Cpu) return kCpuChunkLength;
  return static_cast<std::int32_t>(
      std::clamp<std::uint64_t>(std::bit_floor(entries / kChunksToFillGpu), 64, 256));
}

/// A CPU orders them only to find its hubs.
std::int64_t rows_to_order(const PlannedRows& bounds) {
  return bounds.csr.device.kind == DeviceKind::Cpu && bounds.hub_count == 0 ? 0 : bounds.csr.rows;
}

int bits_of(std::uint64_t largest_key) {
  return static_cast<int>(std::bit_width(largest_key | 1));
}

}  // namespace

/// The sort of the entries and then that of the rows use the same arrays.
struct ScheduledRows::Work {
  Listing listing;
  std::uint32_t* sorted_keys;
  std::uint64_t* chunks;
  bool repeats;

  void sort(Context& context, std::int64_t items, std::uint64_t largest_key,
            std::uint32_t* sorted_places) const {
    run_step(context, SortPairs{items, bits_of(largest_key), listing.keys, listing.places,
                                sorted_keys, sorted_places, repeats});
  }
};

struct ScheduledRows::Ordered {
  Buffer<NodeId> ids;
  Buffer<std::int64_t> shifts;
  std::optional<ScheduledRows> rows = {};
  OrderedRows view = {};
};

ScheduledRows::ScheduledRows(Context& context, const Shape& shape, const TopologyOptions& options,
                             const Fill& fill) {
  require(!shape.sorts || shape.capacity <= std::numeric_limits<EdgeId>::max(),
          "{} entries are too many to sort or transpose: the limit is 2^32 - 1", shape.capacity);
  allocate(context, shape);
  const bool on_cpu = context.device().kind == DeviceKind::Cpu;
  const std::int64_t items = std::max(shape.sorts ? shape.capacity : 0, rows_to_order(view_));
  with_work(context, items, !options.reused, [&](const Work& work) {
    fill(*this, work.listing);
    if (shape.sorts) {
      work.sort(context, shape.capacity, shape.rows, arrays_.edges);
      run_step(context, PlaceEntries{arrays_.items(), work.sorted_keys, work.listing.columns,
                                     shape.listed_edges, arrays_});
    }
    schedule(context, {view_.chunk_length, on_cpu}, on_cpu || !options.trusted, work);
  });
}

void ScheduledRows::with_work(Context& context, std::int64_t items, bool repeats,
                              const std::function<void(const Work&)>& use) const {
  ScratchLayout layout;
  const auto keys = layout.add<std::uint32_t>(items);
  const auto places = layout.add<std::uint32_t>(items);
  const auto columns = layout.add<NodeId>(items);
  const auto sorted_keys = layout.add<std::uint32_t>(items);
  const auto chunks = layout.add<std::uint64_t>(view_.hub_count);
  const WorkSpace space(backend_of(context), &Backend::staging, layout.bytes(), repeats);
  std::byte* const memory = space.data();
  use({{keys.in(memory), places.in(memory), columns.in(memory)},
       sorted_keys.in(memory),
       chunks.in(memory),
       repeats});
}

// The view gets the most hubs and chunks that such a matrix can have.
void ScheduledRows::allocate(Context& context, const Shape& shape) {
  const Device device = context.device();
  const std::int32_t chunk_length = chunk_length_for(device.kind, shape.capacity);
  const std::int64_t hub_count = std::min(shape.rows, shape.capacity / (chunk_length + 1));
  const std::int64_t chunk_count = hub_count == 0 ? 0 : shape.capacity / chunk_length + hub_count;
  ScratchLayout layout;
  const auto findings = layout.add<TopologyFindings>(1);
  const auto last_loops = layout.add<std::uint64_t>(shape.notes_loops ? shape.rows : 0);
  const auto zeroed = static_cast<std::int64_t>(layout.bytes());
  const auto offsets = layout.add<std::int64_t>(shape.rows + 2);
  const auto edges = layout.add<EdgeId>(shape.sorts ? shape.capacity : 0);
  const auto hubs = layout.add<Hub>(hub_count);
  const auto segments =
      layout.add<Segment>(chunk_count + (device.kind == DeviceKind::Cpu ? 0 : shape.rows));
  const auto indices = layout.add<NodeId>(shape.capacity + kIndexPadding);
  memory_ = Buffer<std::byte>(context, static_cast<std::int64_t>(layout.bytes()));
  zero(context, memory_.view().subspan(0, zeroed));

  std::byte* const memory = memory_.data();
  arrays_ = {shape.rows, shape.capacity, offsets.in(memory), indices.in(memory),
             shape.sorts ? edges.in(memory) : nullptr};
  findings_on_device_ = findings.in(memory);
  last_loops_ = shape.notes_loops ? last_loops.in(memory) : nullptr;
  hubs_ = hubs.in(memory);
  segments_ = segments.in(memory);
  view_ = {
      {shape.rows, shape.cols, shape.capacity, arrays_.offsets, arrays_.indices, nullptr, device},
      chunk_length,
      hub_count,
      hubs_,
      chunk_count,
      static_cast<std::int32_t>(hub_count == 0 ? 0 : ceil_div(shape.capacity, chunk_length)),
      segments_};
}

void ScheduledRows::schedule(Context& context, const RowOrder& order, bool reads_back,
                             const Work& work) {
  const std::int64_t rows = arrays_.rows;
  run_step(context, SurveyRows{rows_to_order(view_), arrays_.offsets, order, work.listing.keys,
                               work.listing.places, findings_on_device_});
  if (reads_back && !only_counts(context)) {
    copy(context, {findings_on_device_, 1, context.device()},
         Span<TopologyFindings>{&findings_, 1});
    if (findings_.bad_row.found() || findings_.bad_edge.found()) return;
    view_.csr.entries =
        order.hubs_only ? arrays_.offsets[rows] : static_cast<std::int64_t>(findings_.entries);
    view_.hub_count = static_cast<std::int64_t>(findings_.hubs);
    view_.chunk_count = static_cast<std::int64_t>(findings_.chunks);
    view_.most_chunks = static_cast<std::int32_t>(findings_.most_chunks);
  }
  const std::int64_t segments = order.hubs_only ? view_.chunk_count : view_.gpu_segment_count();
  if (segments == 0) return;
  auto* const ordered = reinterpret_cast<std::uint32_t*>(work.listing.columns);
  work.sort(context, rows, order.largest_key(rows), ordered);
  run_step(context,
           CountChunks{view_.hub_count, arrays_.offsets, ordered, view_.chunk_length, work.chunks});
  accumulate_in_place(context, {work.chunks, view_.hub_count, context.device()});
  run_step(context, WriteSegments{segments, view_, ordered, work.chunks, hubs_, segments_});
}

ScheduledRows ScheduledRows::transposed(Context& context, const TopologyOptions& options) const {
  const Entries from = entries();
  const Shape shape{.rows = view_.csr.cols,
                    .cols = arrays_.rows,
                    .capacity = arrays_.capacity,
                    .sorts = true,
                    .listed_edges = from.edges};
  ScheduledRows result(context, shape, options, [&](ScheduledRows&, const Listing& listing) {
    for_each_entry(context, from.cut, ListTransposed{from, shape.rows, listing});
  });
  require(!result.findings_.bad_row.found(), "column {} has over 2^31 - 1 entries",
          result.findings_.bad_row.place());
  return result;
}

ScheduledRows ScheduledRows::renumbered(Context& context, const TopologyOptions& options,
                                        const NodeId* ranks) const {
  const Entries from = entries();
  const std::int64_t nodes = arrays_.rows;
  const Shape shape{nodes, nodes, arrays_.capacity, true, last_loops_ != nullptr, from.edges};
  return {context, shape, options, [&](ScheduledRows& rows, const Listing& listing) {
            for_each_entry(context, from.cut, ListRenumbered{from, ranks, listing});
            // They are looked up by the numbers of the added loops, which are kept.
            const std::int64_t loops = shape.notes_loops ? nodes : 0;
            copy(context, {last_loops_, loops, context.device()},
                 Span<std::uint64_t>{rows.last_loops_, loops, context.device()});
          }};
}

// A GPU reads each row through its segment anyway. A CPU prefetches across the ends of rows, so it
// needs their indices side by side.
void ScheduledRows::follow(Context& context, const Locality& locality) {
  if (locality.kind == Locality::None) return;
  const CsrView csr = view_.csr;
  const NodeId* ranks = locality.ranks.data();
  if (context.device().kind != DeviceKind::Cpu) {
    view_.local = true;
    const RowOrder order{view_.chunk_length, false, ceil_div(csr.rows, RowOrder::kWindowRows),
                         ranks};
    return with_work(context, csr.rows, true,
                     [&](const Work& work) { schedule(context, order, false, work); });
  }
  if (ranks == nullptr) return;
  const auto ordered = std::make_shared<Ordered>(Ordered{{context, csr.rows}, {context, csr.rows}});
  const auto fill = [&](ScheduledRows& rows, const Listing&) {
    const RowArrays& to = rows.arrays_;
    run_step(context, MeasureRankedRows{csr.rows + kIndexPadding, csr.offsets, ranks, to});
    accumulate_in_place(context, {reinterpret_cast<std::uint64_t*>(to.offsets), csr.rows + 1});
    run_step(context, CopyRankedRows{{csr.rows, csr.entries, csr.offsets},
                                     csr.indices,
                                     ranks,
                                     to,
                                     ordered->ids.data(),
                                     ordered->shifts.data()});
  };
  ordered->rows.emplace(context, Shape{csr.rows, csr.cols, csr.entries},
                        TopologyOptions{.reused = true}, fill);
  ordered->view = {ordered->rows->view(), ordered->ids.data(), ordered->shifts.data()};
  view_.ordered = &ordered->view;
  ordered_ = ordered;
}

void ScheduledRows::add_cache_hints(Context& context) {
  const CsrView csr = view_.csr;
  const std::int64_t hot = backend_of(context).hot_columns();
  // With a quarter as many columns, whole rows of the usual widths stay in the cache.
  if (hot == 0 || view_.local || csr.cols <= hot / 4 || csr.entries < kLeastReuse * csr.cols)
    return;
  const std::int64_t chunks = view_.chunk_count;
  with_work(context, std::max(chunks, csr.cols), true, [&](const Work& work) {
    const auto [keys, places, columns] = work.listing;
    chunk_order_ = Buffer<std::uint32_t>(context, chunks);
    run_step(context, ListChunks{chunks, view_, keys, places});
    work.sort(context, chunks, csr.cols, chunk_order_.data());
    view_.chunk_order = chunk_order_.data();
    if (csr.cols <= hot) return;

    Buffer<std::uint64_t> reads(context, csr.cols);
    zero(context, reads.view());
    run_step(context, CountReads{csr.entries, csr.indices, reads.data()});
    run_step(context, ListColumns{csr.cols, reads.data(), keys, places});
    work.sort(context, csr.cols, ListColumns::kLargestKey,
              reinterpret_cast<std::uint32_t*>(columns));
    auto* const ranks = reinterpret_cast<NodeId*>(keys);
    run_step(context, InvertPermutation{csr.cols, columns, ranks});
    marked_indices_ = Buffer<NodeId>(context, csr.entries + kIndexPadding);
    run_step(context, MarkHotColumns{marked_indices_.size(), csr.indices, ranks, hot,
                                     marked_indices_.data()});
    view_.marked_indices = marked_indices_.data();
  });
}

}  // namespace hopvec
