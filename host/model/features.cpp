#include "host/model/features.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "host/model/feature_view.hpp"
#include "host/model/matrices.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

using Cell = std::pair<NodeId, float>;

/// Gives a row's sorted entries that are not zero once scaled.
class RowReader {
 public:
  RowReader(const Features& features, const FeatureScaling& scaling)
      : features_(features), scaling_(scaling) {
    for (NodeId col = 0; col < std::ssize(scaling.columns); ++col) {
      if (scaling.columns[col](0) != 0) moved_zeros_.emplace_back(col, 0);
    }
  }

  std::span<const Cell> operator()(std::int64_t row) {
    read(row);
    if (!scaling_.columns.empty()) {
      for (auto& [col, value] : entries_) value = scaling_.columns[col](value);
    }
    std::erase_if(entries_, [](const Cell& entry) { return entry.second == 0; });
    if (scaling_.rows != RowDivisor::None) divide();
    return entries_;
  }

 private:
  void read(std::int64_t row) {
    if (const auto* dense = std::get_if<HostMatrix<>>(&features_)) {
      entries_.resize(dense->cols);
      for (NodeId col = 0; col < dense->cols; ++col) entries_[col] = {col, (*dense)(row, col)};
      return;
    }
    entries_ = moved_zeros_;
    for_each_entry(std::get<Csr>(features_).view(), row,
                   [&](NodeId col, float value) { entries_.emplace_back(col, value); });
    std::ranges::sort(entries_, {}, &Cell::first);
    for (std::size_t i = 1; i < entries_.size(); ++i) {
      if (entries_[i].first != entries_[i - 1].first) continue;
      entries_[i].second += entries_[i - 1].second;
      entries_[i - 1].first = kNoNode;
    }
    std::erase_if(entries_, [](const Cell& entry) { return entry.first == kNoNode; });
  }

  void divide() {
    const auto centered = [&](NodeId col) {
      return !scaling_.columns.empty() && scaling_.columns[col].centered;
    };
    double total = 0;
    for (const auto& [col, value] : entries_) {
      if (!centered(col)) total += scaling_.rows == RowDivisor::Sum ? std::abs(value) : 1;
    }
    for (auto& [col, value] : entries_) {
      value = static_cast<float>(value / (centered(col) ? scaling_.usual_divisor : total));
    }
  }

  const Features& features_;
  const FeatureScaling& scaling_;
  std::vector<Cell> moved_zeros_;  ///< Of the columns in which 0 becomes something else.
  std::vector<Cell> entries_;
};

std::int64_t piece_rows(std::int64_t cols) {
  return std::max<std::int64_t>(256, (1 << 19) / cols);
}

float present(const Cell& entry, std::int64_t row) {
  if (std::isnan(entry.second)) {
    fail("feature {} of node {} is missing, and only scaled features may have gaps", entry.first,
         row);
  }
  return entry.second;
}

}  // namespace

std::pair<std::int64_t, std::int64_t> shape_of(const Features& features) {
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) return {dense->rows, dense->cols};
  if (const auto* view = std::get_if<FeatureView>(&features))
    return {view->values.rows, view->values.cols};
  const Csr& sparse = std::get<Csr>(features);
  return {sparse.rows, sparse.cols};
}

std::int64_t checked_width(const Features& features, NodeId nodes) {
  require(!std::holds_alternative<std::monostate>(features),
          "this encoder reads node features, and none were given");
  const auto [rows, cols] = shape_of(features);
  require(rows == nodes, "the features have {} rows, but the graph has {} nodes", rows, nodes);
  require(cols > 0 && cols <= std::numeric_limits<NodeId>::max(),
          "the features must have from 1 to 2^31 - 1 columns, not {}", cols);
  if (const auto* view = std::get_if<FeatureView>(&features)) {
    const FeatureSurvey checked(*view, {}, FeatureSurvey::ToCount);
    return cols;
  }
  if (const auto* dense = std::get_if<HostMatrix<>>(&features)) {
    require(std::ssize(dense->values) == rows * cols, "the features hold {} values, not {} x {}",
            dense->values.size(), rows, cols);
  } else {
    CsrView pattern = std::get<Csr>(features).view();
    pattern.weights = nullptr;  // They may be missing.
    check_csr(pattern, "the features");
  }
  const FeatureScaling none;
  for_each_piece(rows, piece_rows(cols), [&](std::int64_t first, std::int64_t last) {
    RowReader entries(features, none);
    for (std::int64_t row = first; row < last; ++row) {
      for (const auto& [col, value] : entries(row)) {
        if (std::isinf(value)) fail("feature {} of node {} is {}", col, row, value);
      }
    }
  });
  return cols;
}

bool are_sparse(const Features& features, const FeatureScaling& scaling) {
  const auto [rows, cols] = shape_of(features);
  auto spare = static_cast<std::int64_t>(kMostSparseDensity * static_cast<double>(rows * cols));
  if (const auto* view = std::get_if<FeatureView>(&features)) {
    return FeatureSurvey(*view, scaling, FeatureSurvey::ToCount).entries() <= spare;
  }
  RowReader entries(features, scaling);
  for (std::int64_t row = 0; row < rows && spare >= 0; ++row) spare -= std::ssize(entries(row));
  return spare >= 0;
}

void fill_features(const Features& features, const FeatureScaling& scaling, std::int64_t first,
                   MatrixView<float> out) {
  if (const auto* view = std::get_if<FeatureView>(&features)) {
    const FeatureView rows{view->context, view->values.row_block(first, out.rows)};
    if (out.device == rows.values.device) {
      return FeatureSurvey(rows, scaling, FeatureSurvey::ToWrite, first).write(out);
    }
    // They go to the host because the device has no room.
    FeatureSurvey(rows, scaling, FeatureSurvey::ToCount, first).refuse_gaps();
    return fill_features(fetched(rows), scaling, 0, out);
  }
  for_each_piece(out.rows, piece_rows(out.cols), [&](std::int64_t begin, std::int64_t end) {
    RowReader entries(features, scaling);
    for (std::int64_t row = begin; row < end; ++row) {
      std::fill_n(out.row(row), out.cols, 0);
      for (const Cell& entry : entries(first + row)) {
        out.row(row)[entry.first] = present(entry, first + row);
      }
    }
  });
}

Csr sparse_features(const Features& features, const FeatureScaling& scaling, bool keep_gaps) {
  if (const auto* view = std::get_if<FeatureView>(&features)) {
    return sparse_features(fetched(*view), scaling, keep_gaps);
  }
  const auto [rows, cols] = shape_of(features);
  Csr sparse{rows, cols};
  RowReader entries(features, scaling);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const Cell& entry : entries(row)) {
      add_entry(sparse, entry.first, keep_gaps ? entry.second : present(entry, row));
    }
    end_row(sparse);
  }
  return sparse;
}

}  // namespace hopvec
