#include "host/sparse/column_bands.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "host/runtime/access.hpp"
#include "host/runtime/huge_pages.hpp"
#include "host/sparse/plan_steps.hpp"
#include "host/sparse/topology.hpp"

namespace hopvec {
namespace {

using kernels::kBandColumns;
using kernels::Segment;

/// A row of x that is read again within this many entries is taken to be in the cache still.
constexpr std::int64_t kNearEntries = 8192;

struct HostBand {
  std::vector<NodeId> columns;
  std::int64_t entries = 0;
  std::vector<Segment> segments = {};
  std::vector<std::uint16_t> places = {};
  std::int64_t first_weight = 0;
};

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

/// Deals a matrix's entries into its bands and the rest, a window of rows at a time. Within a
/// window, each band's rows are sorted by length, which lets the processor predict where they end.
class Dealer {
 public:
  Dealer(CsrView csr, std::span<HostBand> bands, kernels::EdgeId* origins)
      : csr_(csr),
        origins_(origins),
        bands_(bands),
        homes_(csr.cols, {static_cast<std::uint16_t>(bands.size())}),
        cursors_(kWindowRows * (bands.size() + 1)),
        filled_(bands.size()),
        rest_{csr.rows, csr.cols} {
    std::int64_t left = csr.entries;
    for (std::size_t number = 0; number < bands.size(); ++number) {
      HostBand& band = bands[number];
      for (std::size_t place = 0; place < band.columns.size(); ++place) {
        homes_[band.columns[place]] = {static_cast<std::uint16_t>(number),
                                       static_cast<std::uint16_t>(place)};
      }
      reserve_huge(band.segments, csr.rows + kernels::kSegmentPadding);
      resize_huge(band.places, band.entries + kernels::kIndexPadding);
      band.first_weight = left -= band.entries;
    }
    resize_huge(rest_.indices, left);
  }

  /// Fills the bands, and returns the rest.
  Csr deal() && {
    for (std::int64_t first = 0; first < csr_.rows; first += kWindowRows) {
      const std::int64_t count = std::min(kWindowRows, csr_.rows - first);
      count_entries(first, count);
      for (std::size_t band = 0; band < bands_.size(); ++band) add_segments(band, first, count);
      for (std::int64_t row = 0; row < count; ++row) deal_row(first + row, cursors_of(row));
    }
    return std::move(rest_);
  }

 private:
  static constexpr std::int64_t kWindowRows = 512;

  /// The band after the last is the rest.
  struct Home {
    std::uint16_t band = 0;
    std::uint16_t place = 0;
  };
  static_assert(kBandColumns <= 1 << 16);

  std::int64_t* cursors_of(std::int64_t window_row) {
    return &cursors_[window_row * (bands_.size() + 1)];
  }

  void count_entries(std::int64_t first, std::int64_t count) {
    std::ranges::fill(cursors_, 0);
    for (std::int64_t row = first; row < first + count; ++row) {
      std::int64_t* lengths = cursors_of(row - first);
      for (std::int64_t e = csr_.offsets[row]; e < csr_.offsets[row + 1]; ++e) {
        ++lengths[homes_[csr_.indices[e]].band];
      }
    }
  }

  /// Turns the band's counts into the positions at which its rows start.
  void add_segments(std::size_t band, std::int64_t first, std::int64_t count) {
    std::vector<Segment>& segments = bands_[band].segments;
    const auto start = std::ssize(segments);
    for (std::int64_t row = 0; row < count; ++row) {
      const auto length = static_cast<std::int32_t>(cursors_of(row)[band]);
      if (band == 0 || length > 0)
        segments.push_back({0, static_cast<NodeId>(first + row), length});
    }
    const auto added = std::span(segments).subspan(start);
    std::ranges::stable_sort(added, {}, &Segment::length);
    for (Segment& segment : added) {
      cursors_of(segment.row - first)[band] = segment.first = filled_[band];
      filled_[band] += segment.length;
    }
  }

  void deal_row(std::int64_t row, std::int64_t* cursors) {
    std::int64_t rest_end = rest_.offsets.back();
    for (std::int64_t e = csr_.offsets[row]; e < csr_.offsets[row + 1]; ++e) {
      const Home home = homes_[csr_.indices[e]];
      if (home.band == bands_.size()) {
        origins_[rest_end] = static_cast<kernels::EdgeId>(e);
        rest_.indices[rest_end++] = csr_.indices[e];
      } else {
        const std::int64_t at = cursors[home.band]++;
        bands_[home.band].places[at] = home.place;
        origins_[bands_[home.band].first_weight + at] = static_cast<kernels::EdgeId>(e);
      }
    }
    rest_.offsets.push_back(rest_end);
  }

  CsrView csr_;
  kernels::EdgeId* origins_;
  std::span<HostBand> bands_;
  std::vector<Home> homes_;
  std::vector<std::int64_t> cursors_;  ///< Window rows x (bands + 1).
  std::vector<std::int64_t> filled_;   ///< The entries that each band has been given.
  Csr rest_;
};

}  // namespace

ColumnBands::ColumnBands(Context& context, CsrView csr) {
  std::vector<HostBand> chosen = choose_bands(csr);
  if (chosen.empty()) return;
  origins_ = Buffer<kernels::EdgeId>(context, csr.entries);
  const Csr rest = Dealer(csr, chosen, origins_.data()).deal();
  rest_ = Topology::from_csr(
      context, rest.cols, Span<const std::int64_t>{rest.offsets.data(), rest.rows + 1},
      Span<const NodeId>{rest.indices.data(), std::ssize(rest.indices)}, {.reused = true});
  for (HostBand& band : chosen) {
    const auto segments = std::ssize(band.segments);
    band.segments.resize(segments + kernels::kSegmentPadding);
    Arrays& arrays = arrays_.emplace_back();
    arrays.columns = Buffer<NodeId>(context, band.columns);
    arrays.segments = Buffer<Segment>(context, band.segments);
    arrays.places = Buffer<std::uint16_t>(context, band.places);
    arrays.first_weight = band.first_weight;
    bands_.push_back(
        {arrays.columns.view(), arrays.segments.view().subspan(0, segments), arrays.places.data()});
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

kernels::BandedRows ColumnBands::view(const float* weights, bool weighted, Room& room) const {
  kernels::BandedRows result = view_;
  result.rest.csr.weights = weights;
  for (std::size_t band = 0; band < bands_.size(); ++band) {
    room[band] = bands_[band];
    if (weighted) room[band].weights = weights + arrays_[band].first_weight;
  }
  result.bands = std::span(room).first(bands_.size());
  return result;
}

}  // namespace hopvec
