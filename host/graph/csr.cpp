#include "host/graph/csr.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "hopvec/buffer.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kMostNodes = std::numeric_limits<NodeId>::max();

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

void CsrChecks::indices(const void* array) const {
  require(rows >= 0 && rows <= kMostNodes && cols >= 0 && cols <= kMostNodes,
          "{} is {} x {}, but each size must be from 0 to {}", what, rows, cols, kMostNodes);
  require(entries >= 0, "{} has {} entries", what, entries);
  require(array != nullptr || entries == 0, "{} has null indices", what);
}

void CsrChecks::sizes(const void* offsets, const void* index_array) const {
  indices(index_array);
  require(offsets != nullptr, "{} has null offsets", what);
}

void CsrChecks::ends(std::int64_t first_offset, std::int64_t last_offset) const {
  require(first_offset == 0 && last_offset == entries,
          "{} has offsets from {} to {}, but they must run from 0 to its {} entries", what,
          first_offset, last_offset, entries);
}

void CsrChecks::row(std::int64_t index, std::int64_t begin, std::int64_t end) const {
  require(begin <= end, "{} has offsets that fall at row {}", what, index);
  require(end - begin <= kMostNodes, "{} has over {} entries in row {}", what, kMostNodes, index);
}

void CsrChecks::entry(std::int64_t index, std::int64_t col, float weight) const {
  require(col >= 0 && col < cols, "{} has the index {} at entry {}, but {} columns", what, col,
          index, cols);
  require(std::isfinite(weight), "{} has the weight {} at entry {}; it must be finite", what,
          weight, index);
}

void check_csr(CsrView csr, const char* what) {
  const CsrChecks checks{what, csr.rows, csr.cols, csr.entries};
  checks.sizes(csr.offsets, csr.indices);
  checks.ends(csr.offsets[0], csr.offsets[csr.rows]);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    checks.row(row, csr.offsets[row], csr.offsets[row + 1]);
  }
  for (std::int64_t entry = 0; entry < csr.entries; ++entry) {
    const NodeId col = csr.indices[entry];
    const float weight = weight_at(csr, entry);
    // A call for every entry would take longer than reading it.
    if (col < 0 || col >= csr.cols || !std::isfinite(weight)) checks.entry(entry, col, weight);
  }
}

Csr transpose(CsrView csr, std::vector<std::int32_t>* positions) {
  Csr result{csr.cols, csr.rows, std::vector<std::int64_t>(csr.cols + 1),
             std::vector<NodeId>(csr.entries),
             std::vector<float>(csr.weights == nullptr ? 0 : csr.entries)};
  if (positions != nullptr) positions->resize(csr.entries);
  transpose_into(csr, result.offsets.data(), result.indices.data(), result.weights.data(),
                 positions == nullptr ? nullptr : positions->data());
  return result;
}

void transpose_into(CsrView csr, std::int64_t* offsets, NodeId* indices, float* weights,
                    std::int32_t* positions) {
  // Each row's cursor ends where the next row starts, so it is kept one place further on.
  std::int64_t* const next = offsets + 1;
  std::fill_n(offsets, csr.cols + 1, 0);
  for (std::int64_t entry = 0; entry < csr.entries; ++entry) ++next[csr.indices[entry]];
  for (std::int64_t col = 0, before = 0; col < csr.cols; ++col) {
    const std::int64_t count = std::exchange(next[col], before);
    before += count;
  }
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (std::int64_t entry = csr.offsets[row]; entry < csr.offsets[row + 1]; ++entry) {
      const std::int64_t place = next[csr.indices[entry]]++;
      indices[place] = static_cast<NodeId>(row);
      if (csr.weights != nullptr) weights[place] = csr.weights[entry];
      if (positions != nullptr)
        positions[place] = static_cast<std::int32_t>(entry - csr.offsets[row]);
    }
  }
}

}  // namespace hopvec
