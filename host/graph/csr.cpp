#include "host/graph/csr.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "hopvec/buffer.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kMostNodes = std::numeric_limits<NodeId>::max();

void check_sizes(CsrView csr, const char* what) {
  require(csr.rows >= 0 && csr.rows <= kMostNodes && csr.cols >= 0 && csr.cols <= kMostNodes,
          "{} is {} x {}, but each size must be from 0 to {}", what, csr.rows, csr.cols,
          kMostNodes);
  require(csr.entries >= 0, "{} has {} entries", what, csr.entries);
  require(csr.offsets != nullptr, "{} has null offsets", what);
  require(csr.indices != nullptr || csr.entries == 0, "{} has null indices", what);
}

/// Throws Error on a value that To cannot hold.
template <typename To>
std::vector<To> download_as(Context& context, const IndexSpan& from, const char* what) {
  const auto download = [&]<typename From>(Span<const From> span) {
    require(span.size >= 0, "to_csr: there are {} {}", span.size, what);
    std::vector<From> values = to_host(context, span);
    if constexpr (std::is_same_v<From, To>) {
      return values;
    } else {
      for (const From value : values) {
        if (!std::in_range<To>(value))
          fail("to_csr: the {} hold {}, which is no node", what, value);
      }
      return std::vector<To>(values.begin(), values.end());
    }
  };
  return std::visit(download, from);
}

}  // namespace

Csr to_csr(Context& context, std::int64_t cols, IndexSpan offsets, IndexSpan indices,
           Span<const float> weights) {
  Csr csr{0, cols, download_as<std::int64_t>(context, offsets, "offsets"),
          download_as<NodeId>(context, indices, "indices"), to_host(context, weights)};
  require(!csr.offsets.empty(), "to_csr: there are no offsets, but even 0 rows have one");
  csr.rows = std::ssize(csr.offsets) - 1;
  check_csr(csr.view(), "the matrix");
  return csr;
}

CsrView Csr::view() const {
  require(std::ssize(offsets) == rows + 1, "a Csr of {} rows has {} offsets, but needs {}", rows,
          offsets.size(), rows + 1);
  require(weights.empty() || weights.size() == indices.size(),
          "a Csr has {} indices but {} weights", indices.size(), weights.size());
  return {rows,           cols,           std::ssize(indices),
          offsets.data(), indices.data(), weights.empty() ? nullptr : weights.data()};
}

void check_csr(CsrView csr, const char* what) {
  check_sizes(csr, what);
  require(csr.offsets[0] == 0 && csr.offsets[csr.rows] == csr.entries,
          "{} has offsets from {} to {}, but they must run from 0 to its {} entries", what,
          csr.offsets[0], csr.offsets[csr.rows], csr.entries);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    require(csr.offsets[row] <= csr.offsets[row + 1], "{} has offsets that fall at row {}", what,
            row);
    require(row_length(csr, row) <= kMostNodes, "{} has over {} entries in row {}", what,
            kMostNodes, row);
  }
  for (std::int64_t entry = 0; entry < csr.entries; ++entry) {
    const NodeId col = csr.indices[entry];
    if (col < 0 || col >= csr.cols) {
      fail("{} has the index {} at entry {}, but {} columns", what, col, entry, csr.cols);
    }
    if (!std::isfinite(weight_at(csr, entry))) {
      fail("{} has the weight {} at entry {}; it must be finite", what, csr.weights[entry], entry);
    }
  }
}

CheckedCsr::CheckedCsr(Context& context, CsrView csr, const char* what) : view_(csr) {
  if (csr.device != Device{}) {
    check_sizes(csr, what);
    const std::int64_t weights = csr.weights == nullptr ? 0 : csr.entries;
    downloaded_ = {
        csr.rows, csr.cols,
        to_host(context, Span<const std::int64_t>{csr.offsets, csr.rows + 1, csr.device}),
        to_host(context, Span<const NodeId>{csr.indices, csr.entries, csr.device}),
        to_host(context, Span<const float>{csr.weights, weights, csr.device})};
    view_ = downloaded_.view();
  }
  check_csr(view_, what);
}

Csr transpose(CsrView csr, std::vector<std::int32_t>* positions) {
  Csr result{csr.cols, csr.rows, std::vector<std::int64_t>(csr.cols + 1),
             std::vector<NodeId>(csr.entries),
             std::vector<float>(csr.weights == nullptr ? 0 : csr.entries)};
  if (positions != nullptr) positions->resize(csr.entries);
  for (std::int64_t entry = 0; entry < csr.entries; ++entry) {
    ++result.offsets[csr.indices[entry] + 1];
  }
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<std::int64_t> next(result.offsets.begin(), result.offsets.end() - 1);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
      const std::int64_t place = next[csr.indices[entry]]++;
      result.indices[place] = static_cast<NodeId>(row);
      if (csr.weights != nullptr) result.weights[place] = csr.weights[entry];
      if (positions != nullptr) {
        (*positions)[place] = static_cast<std::int32_t>(entry - csr.offsets[row]);
      }
    }
  }
  return result;
}

}  // namespace hopvec
