#include "host/graph/csr.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

constexpr std::int64_t kMostNodes = std::numeric_limits<NodeId>::max();

bool is_null(const IndexSpan& span) {
  return std::visit([](auto values) { return values.data == nullptr; }, span);
}

std::int64_t index_at(Context& context, const IndexSpan& span, std::int64_t at) {
  return std::visit([&](auto own) -> std::int64_t { return value_at(context, own, at); }, span);
}

/// A value that To cannot hold becomes kNoNode.
template <typename To>
std::vector<To> download_as(Context& context, const IndexSpan& from) {
  if (const auto* same = std::get_if<Span<const To>>(&from)) return to_host(context, *same);
  std::vector<To> values(size_of(from));
  const auto fit = [](auto value) {
    return std::in_range<To>(value) ? static_cast<To>(value) : kNoNode;
  };
  std::visit(
      [&](auto span) { std::ranges::transform(to_host(context, span), values.begin(), fit); },
      from);
  return values;
}

/// `csr` holds what was given, on the host.
void look_for_faults(Context& context, CsrView csr, const GivenMatrix& given) {
  given.check_ends(context);
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    if (csr.offsets[row] > csr.offsets[row + 1] || row_length(csr, row) > kMostNodes) {
      given.fail_at_row(context, row);
    }
  }
  for (std::int64_t entry = 0; entry < csr.entries; ++entry) {
    const NodeId col = csr.indices[entry];
    if (col < 0 || col >= csr.cols || !std::isfinite(weight_at(csr, entry))) {
      given.fail_at_entry(context, entry);
    }
  }
}

}  // namespace

Csr to_csr(Context& context, std::int64_t cols, IndexSpan offsets, IndexSpan indices,
           Span<const float> weights) {
  const GivenMatrix given{"the matrix", size_of(offsets) - 1, cols, offsets, indices, weights};
  given.check_sizes();
  Csr csr{given.rows, cols, download_as<std::int64_t>(context, offsets),
          download_as<NodeId>(context, indices), to_host(context, weights)};
  look_for_faults(context, csr.view(), given);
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

std::int64_t size_of(const IndexSpan& span) {
  return std::visit([](auto values) { return values.size; }, span);
}

GivenMatrix as_given(CsrView csr, const char* what) {
  const Span<const std::int64_t> offsets{csr.offsets, std::min(csr.rows, kMostNodes) + 1,
                                         csr.device};
  const Span<const NodeId> indices{csr.indices, csr.entries, csr.device};
  const Span<const float> weights{csr.weights, csr.weights == nullptr ? 0 : csr.entries,
                                  csr.device};
  return {what, csr.rows, csr.cols, offsets, indices, weights};
}

void GivenMatrix::check_sizes() const {
  require(!compressed || size_of(row_array) != 0, "{} has no offsets, but even 0 rows have one",
          what);
  require(compressed || size_of(row_array) == entries(), "{} has {} row indices but {} of columns",
          what, size_of(row_array), entries());
  require(rows >= 0 && rows <= kMostNodes && cols >= 0 && cols <= kMostNodes,
          "{} is {} x {}, but each size must be from 0 to {}", what, rows, cols, kMostNodes);
  require(entries() >= 0, "{} has {} entries", what, entries());
  require(entries() == 0 || !is_null(indices), "{} has null indices", what);
  require(size_of(row_array) == 0 || !is_null(row_array), "{} has null {}", what,
          compressed ? "offsets" : "indices");
  require(weights.empty() || (weights.size == entries() && weights.data != nullptr),
          "{} has {} indices but {} weights", what, entries(),
          weights.data == nullptr ? 0 : weights.size);
}

void GivenMatrix::check_ends(Context& context) const {
  const std::int64_t first = index_at(context, row_array, 0);
  const std::int64_t last = index_at(context, row_array, rows);
  require(first == 0 && last == entries(),
          "{} has offsets from {} to {}, but they must run from 0 to its {} entries", what, first,
          last, entries());
}

void GivenMatrix::fail_at_row(Context& context, std::int64_t row) const {
  if (compressed) check_ends(context);
  const std::int64_t begin = compressed ? index_at(context, row_array, row) : 0;
  const std::int64_t end = compressed ? index_at(context, row_array, row + 1) : entries();
  require(begin <= end, "{} has offsets that fall at row {}", what, row);
  require(end - begin <= kMostNodes, "{} has over {} entries in row {}", what, kMostNodes, row);
  fail("{} changed while it was read", what);
}

void GivenMatrix::fail_at_entry(Context& context, std::int64_t entry) const {
  const std::int64_t row = compressed ? 0 : index_at(context, row_array, entry);
  const std::int64_t col = index_at(context, indices, entry);
  const float weight = weights.empty() ? 1 : value_at(context, weights, entry);
  require(row >= 0 && row < rows, "{} has the row index {} at entry {}, but {} rows", what, row,
          entry, rows);
  require(col >= 0 && col < cols, "{} has the index {} at entry {}, but {} columns", what, col,
          entry, cols);
  require(std::isfinite(weight), "{} has the weight {} at entry {}; it must be finite", what,
          weight, entry);
  fail("{} changed while it was read", what);
}

void check_csr(CsrView csr, const char* what) {
  const GivenMatrix given = as_given(csr, what);
  given.check_sizes();
  Context host;
  look_for_faults(host, csr, given);
}

CsrView row_block(CsrView csr, std::int64_t first, std::int64_t count,
                  std::vector<std::int64_t>& offsets) {
  const std::int64_t start = csr.offsets[first];
  offsets.assign(csr.offsets + first, csr.offsets + first + count + 1);
  for (std::int64_t& offset : offsets) offset -= start;
  const float* weights = csr.weights == nullptr ? nullptr : csr.weights + start;
  return {count, csr.cols, offsets.back(), offsets.data(), csr.indices + start, weights};
}

Csr transpose(CsrView csr) {
  Csr result{csr.cols, csr.rows, std::vector<std::int64_t>(csr.cols + 1),
             std::vector<NodeId>(csr.entries),
             std::vector<float>(csr.weights == nullptr ? 0 : csr.entries)};
  transpose_into(csr, result.offsets.data(), result.indices.data(), result.weights.data(), nullptr);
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
