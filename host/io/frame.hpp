// A table in the caller's memory, such as a DataFrame. It is read by the rules for one in a file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "host/io/edges.hpp"
#include "host/io/feature_cells.hpp"
#include "host/io/labels.hpp"

namespace hopvec::io {

/// As Arrow holds them: text i is the bytes from bounds[i] to bounds[i + 1].
struct Texts {
  const std::int64_t* bounds = nullptr;
  const char* bytes = nullptr;
};

/// NaN and empty text are missing.
struct FrameColumn {
  std::string name;
  std::variant<const std::int64_t*, const double*, Texts> values;
  const std::int64_t* picks = nullptr;  ///< If set, row i has values[picks[i]], or none for -1.
  bool categorical = false;             ///< Even its numbers are categories.

  /// Empty if it is missing. A number is written in `room`, without a fraction if it is whole.
  [[nodiscard]] std::string_view text(std::int64_t row, std::string& room) const;
  /// NaN if it is missing, and nothing if it is a word.
  [[nodiscard]] std::optional<double> number(std::int64_t row) const;
};

/// Messages count its rows from 0. Unless it lists edges, its first column names the nodes.
struct Frame {
  std::string name;
  std::int64_t rows = 0;
  std::vector<FrameColumn> columns = {};
};

/// A column that is called weight is used, unless `weighted` is false.
NamedEdges frame_edges(const Frame& frame, GraphOptions options, std::optional<bool> weighted);
FeatureCells frame_cells(const Frame& frame);
/// From its first two columns.
NodeValues frame_values(const Frame& frame);

}  // namespace hopvec::io
