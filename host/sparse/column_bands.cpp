#include "host/sparse/column_bands.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "host/graph/entries.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/huge_pages.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/sparse/topology.hpp"

namespace hopvec {
namespace {

using kernels::kBandColumns;
using kernels::Segment;

/// Past this, bands hold too little of a graph to repay the search for them.
constexpr int kMostBands = 16;
/// A row of x that is read again within this many entries is taken to be in the cache still.
constexpr std::int64_t kNearEntries = 8192;

struct HostBand {
  std::vector<NodeId> columns;
  std::int64_t entries = 0;
  std::vector<Segment> segments = {};
  std::vector<std::uint16_t> places = {};
  std::int64_t first_weight = 0;
  std::int64_t filled = 0;  ///< The entries that it has been given.
};

/// The band after the last is the rest.
struct Home {
  std::uint16_t band = 0;
  std::uint16_t place = 0;
};
static_assert(kBandColumns <= 1 << 16);

struct ColumnUse {
  std::uint32_t reads = 0;
  std::uint32_t far_reads = 0;  ///< Those that a band would turn into hits; never the first.
  std::uint32_t latest_entry = 0;
};

/// A band costs a read and a write of each row of the result, and a copy of its own rows of x.
bool pays(std::int64_t far_reads, std::int64_t rows, std::int64_t columns) {
  return far_reads >= 2 * rows + columns;
}

/// Each has only its columns and its number of entries.
std::vector<HostBand> choose_bands(CsrView csr) {
  if (csr.cols <= kNearEntries || csr.cols > kMostBands * kBandColumns ||
      csr.entries > std::numeric_limits<std::uint32_t>::max() ||
      !pays(csr.entries, csr.rows, csr.cols)) {
    return {};
  }
  std::vector<ColumnUse> uses(csr.cols);
  for (std::uint32_t entry = 0; entry < csr.entries; ++entry) {
    ColumnUse& use = uses[csr.indices[entry]];
    use.far_reads += static_cast<int>(use.reads++ > 0) &
                     static_cast<int>(entry - use.latest_entry > kNearEntries);
    use.latest_entry = entry;
  }
  std::vector<NodeId> order(csr.cols);
  std::iota(order.begin(), order.end(), 0);
  std::vector<HostBand> bands;
  std::int64_t held = 0;
  for (auto first = order.begin(); first != order.end();) {
    const auto last = first + std::min(kBandColumns, order.end() - first);
    std::nth_element(first, last, order.end(), [&](NodeId a, NodeId b) {
      return std::pair(uses[b].reads, a) < std::pair(uses[a].reads, b);
    });
    HostBand band{{first, last}};
    std::int64_t far_reads = 0;
    for (const NodeId column : band.columns) {
      band.entries += uses[column].reads;
      far_reads += uses[column].far_reads;
    }
    if (!pays(far_reads, csr.rows, last - first)) break;
    std::ranges::sort(band.columns);
    held += band.entries;
    bands.push_back(std::move(band));
    first = last;
  }
  if (2 * held < csr.entries) return {};
  return bands;
}

/// `cursors` is a column with the band's count of entries for each row from `first` on, and each
/// becomes the position at which that row starts. The rows are sorted by length, which lets the
/// processor predict where they end.
void add_segments(HostBand& band, bool every_row, std::int64_t first,
                  MatrixView<std::int64_t> cursors) {
  const auto start = std::ssize(band.segments);
  for (std::int64_t row = 0; row < cursors.rows; ++row) {
    const auto length = static_cast<std::int32_t>(*cursors.row(row));
    if (every_row || length > 0)
      band.segments.push_back({0, static_cast<NodeId>(first + row), length});
  }
  const auto added = std::span(band.segments).subspan(start);
  std::ranges::stable_sort(added, {}, &Segment::length);
  for (Segment& segment : added) {
    *cursors.row(segment.row - first) = segment.first = band.filled;
    band.filled += segment.length;
  }
}

/// Deals a matrix's entries into its bands, a window of rows at a time, and returns the rest.
Csr deal(CsrView csr, std::span<HostBand> bands, kernels::EdgeId* origins) {
  constexpr std::int64_t kWindowRows = 512;
  const auto count = static_cast<std::uint16_t>(bands.size());
  std::vector<Home> homes(csr.cols, {count});
  std::int64_t left = csr.entries;
  for (std::uint16_t number = 0; number < count; ++number) {
    HostBand& band = bands[number];
    for (std::uint16_t place = 0; const NodeId column : band.columns)
      homes[column] = {number, place++};
    reserve_huge(band.segments, csr.rows + kernels::kSegmentPadding);
    resize_huge(band.places, band.entries + kernels::kIndexPadding);
    band.first_weight = left -= band.entries;
  }
  Csr rest{csr.rows, csr.cols};
  reserve_huge(rest.indices, left);
  for (std::int64_t first = 0; first < csr.rows; first += kWindowRows) {
    auto cursors =
        HostMatrix<std::int64_t>::zeros(std::min(kWindowRows, csr.rows - first), count + 1);
    for (std::int64_t row = 0; row < cursors.rows; ++row) {
      std::int64_t* const counts = cursors.view().row(row);
      for_each_entry(csr, first + row, [&](NodeId column, float) { ++counts[homes[column].band]; });
    }
    for (int band = 0; band < count; ++band) {
      add_segments(bands[band], band == 0, first, cursors.view().col_block(band, 1));
    }
    for (std::int64_t row = first; row < first + cursors.rows; ++row) {
      std::int64_t* const next = cursors.view().row(row - first);
      for (std::int64_t e = csr.offsets[row]; e < csr.offsets[row + 1]; ++e) {
        const Home home = homes[csr.indices[e]];
        if (home.band == count) {
          origins[rest.indices.size()] = static_cast<kernels::EdgeId>(e);
          rest.indices.push_back(csr.indices[e]);
        } else {
          const std::int64_t at = next[home.band]++;
          bands[home.band].places[at] = home.place;
          origins[bands[home.band].first_weight + at] = static_cast<kernels::EdgeId>(e);
        }
      }
      rest.offsets.push_back(std::ssize(rest.indices));
    }
  }
  return rest;
}

}  // namespace

ColumnBands::ColumnBands(Context& context, CsrView csr) {
  std::vector<HostBand> chosen = choose_bands(csr);
  if (chosen.empty()) return;
  origins_ = Buffer<kernels::EdgeId>(context, csr.entries);
  const Csr rest = deal(csr, chosen, origins_.data());
  rest_ = topology_of(context, as_given(rest.view(), "the rest of the bands"), {.reused = true});
  for (HostBand& band : chosen) {
    const auto segments = std::ssize(band.segments);
    band.segments.resize(segments + kernels::kSegmentPadding);
    arrays_.push_back({{context, band.columns}, {context, band.segments}, {context, band.places}});
    const Arrays& own = arrays_.back();
    bands_.push_back({own.columns.view(), own.segments.view().subspan(0, segments),
                      own.places.data(), band.first_weight});
    band = {};
  }
  view_ = {bands_, data_of(*rest_).matrix.view(), has_long_rows(csr)};
}

void ColumnBands::weigh(Context& context, const float* whole, const std::int64_t* mean_offsets,
                        float* weights) const {
  run_step(context, kernels::ArrangeValues{weight_count(whole != nullptr, true),
                                           {.edges = origins_.data()},
                                           {whole, origins_.size()},
                                           nullptr,
                                           weights});
  if (mean_offsets == nullptr) return;
  for_each_entry(context, data_of(*rest_).matrix.entries().cut,
                 kernels::DivideByLength{mean_offsets, weights});
}

}  // namespace hopvec
