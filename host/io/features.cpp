#include "host/io/features.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/io/feature_cells.hpp"
#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

/// Finds what to take off a column that lies far from 0 for its range, as an hour of Unix times
/// does, before it is rounded to fp32.
template <typename Cell>
std::vector<double> find_shifts(std::int64_t rows, std::int64_t cols, const Cell& cell) {
  std::vector<double> low(cols, HUGE_VAL);
  std::vector<double> high(cols, -HUGE_VAL);
  std::vector<char> rounds(cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t col = 0; col < cols; ++col) {
      const double value = cell(row, col);
      if (std::isnan(value)) continue;
      low[col] = std::min(low[col], value);
      high[col] = std::max(high[col], value);
      if (static_cast<float>(value) != value) rounds[col] = 1;
    }
  }
  for (std::int64_t col = 0; col < cols; ++col) {
    const double range = high[col] - low[col];
    if (!(rounds[col] && range > 0 && range < 0x1p-12 * std::abs(low[col]))) low[col] = 0;
  }
  return low;
}

template <typename Cell>
std::vector<float> shifted(std::int64_t rows, std::int64_t cols, const Cell& cell,
                           const FeatureOptions& options, FeatureLayout& layout) {
  layout.shifts = options.trained ? options.trained->shifts
                                  : find_shifts(options.scaled ? rows : 0, cols, cell);
  layout.shifts.resize(cols);
  std::vector<float> values;
  resize_on_threads(values, rows * cols);
  for_each_item(rows * cols, [&](std::int64_t at) {
    values[at] = static_cast<float>(cell(at / cols, at % cols) - layout.shifts[at % cols]);
  });
  return values;
}

std::vector<float> array_values(Array array, const FeatureOptions& options, FeatureLayout& layout) {
  if (!array.exceeds_fp32() || !options.scaled) return std::move(array).reals();
  const std::int64_t rows = array.shape()[0];
  const std::int64_t cols = array.size() / rows;
  const auto cell = [&](std::int64_t row, std::int64_t col) {
    return array.wide(row * cols + col);
  };
  return shifted(rows, cols, cell, options, layout);
}

/// A column of the table that gives features.
struct Source {
  std::size_t place;
  std::vector<std::string> categories;
};

std::vector<Source> sources_to_train_on(FeatureCells& cells, FeatureLayout& layout) {
  std::vector<Source> sources;
  for (std::size_t place = 0; place < cells.columns.size(); ++place) {
    const CellColumn& column = cells.columns[place];
    FeatureColumn& kept = layout.columns.emplace_back(FeatureColumn{column.name});
    kept.left_out = column.holds_answers();
    if (kept.left_out) continue;
    kept.categories = column.find_categories(cells.numbers_of(place));
    sources.push_back({place, kept.categories});
  }
  require(!sources.empty(), "{}: it has labels or a split, but no features", cells.file);
  return sources;
}

std::vector<Source> sources_by_name(const FeatureCells& cells,
                                    const std::vector<FeatureColumn>& trained) {
  std::multimap<std::string_view, std::size_t> places;
  for (const auto& column : cells.columns) places.emplace(column.name, places.size());
  std::vector<Source> sources;
  for (const FeatureColumn& column : trained) {
    const auto [first, last] = places.equal_range(column.name);
    require(column.left_out || first != last,
            "{}: it lacks the column {}, which the model was trained on", cells.file,
            shown(column.name));
    if (!column.left_out) sources.push_back({first->second, column.categories});
    if (first != last) places.erase(first);
  }
  return sources;
}

std::vector<Source> sources_by_place(const FeatureCells& cells, const FeatureLayout& model) {
  std::vector<FeatureColumn> trained = model.columns;
  if (trained.empty()) trained.resize(model.shifts.size());
  const bool same_layout = trained.size() == cells.columns.size();
  std::vector<Source> sources;
  for (std::size_t place = 0; place < cells.columns.size(); ++place) {
    const bool left_out = same_layout && trained[place].left_out;
    if (!left_out && !cells.columns[place].holds_answers()) sources.push_back({place, {}});
  }
  std::erase_if(trained, [](const FeatureColumn& column) { return column.left_out; });
  require(sources.size() == trained.size(),
          "{}: the features have {} columns, but the model was trained on {}", cells.file,
          sources.size(), trained.size());
  for (std::size_t at = 0; at < sources.size(); ++at)
    sources[at].categories = trained[at].categories;
  return sources;
}

std::vector<Source> choose_sources(FeatureCells& cells, const FeatureOptions& options,
                                   FeatureLayout& layout) {
  if (!options.trained) return sources_to_train_on(cells, layout);
  const std::vector<FeatureColumn>& trained = options.trained->columns;
  const bool named = std::ranges::any_of(trained, [](auto& one) { return !one.name.empty(); });
  return named && cells.has_header ? sources_by_name(cells, trained)
                                   : sources_by_place(cells, *options.trained);
}

/// Makes each source's cells numbers or places among its categories. Returns a note of it.
std::string settle_words(FeatureCells& cells, const std::vector<Source>& sources) {
  std::string note;
  std::vector<bool> used(cells.columns.size());
  for (const auto& [place, categories] : sources) {
    const CellColumn& column = cells.columns[place];
    used[place] = true;
    if (categories.empty()) {
      column.to_numbers(cells.numbers_of(place));
      continue;
    }
    const std::int64_t unknown = column.to_places(cells.numbers_of(place), categories);
    note += fmt::format("; {} as {} categories", column.description, categories.size());
    if (unknown > 0) note += fmt::format(", with {} new to the model", counted(unknown, "cell"));
  }
  std::int64_t missing = 0;
  for (std::int64_t row = 0; row < cells.numbers.rows; ++row) {
    for (const Source& source : sources) missing += std::isnan(cells.numbers(row, source.place));
  }
  if (missing > 0) note += fmt::format("; {} missing", counted(missing, "cell"));
  for (std::size_t place = 0; place < used.size(); ++place) {
    if (!used[place]) note += fmt::format("; {} left out", cells.columns[place].description);
  }
  return note;
}

std::vector<double> table_shifts(const FeatureCells& cells, const std::vector<Source>& sources,
                                 const FeatureOptions& options) {
  if (options.trained) return options.trained->shifts;
  const HostMatrix<double>& numbers = cells.numbers;
  const std::vector<double> found =
      find_shifts(options.scaled ? numbers.rows : 0, numbers.cols, numbers);
  std::vector<double> shifts;
  for (const auto& [place, categories] : sources) {
    shifts.resize(shifts.size() + std::max<std::size_t>(1, categories.size()), found[place]);
  }
  return shifts;
}

/// `order` is as sort_names() gives it. Many categories make the result sparse.
Features encode(const HostMatrix<double>& numbers, const std::vector<NodeId>& order,
                const std::vector<Source>& sources, const std::vector<double>& shifts) {
  const auto for_each_entry = [&](std::int64_t node, const auto& put) {
    const double* row = numbers.view().row(order.empty() ? node : order[node]);
    NodeId first = 0;
    for (const auto& [place, categories] : sources) {
      if (categories.empty()) {
        put(first, static_cast<float>(row[place] - shifts[first]));
      } else if (!std::isnan(row[place])) {
        put(first + static_cast<NodeId>(row[place]), 1.0F);
      }
      first += std::max<NodeId>(1, categories.size());
    }
  };
  if (shifts.size() <= 4 * sources.size()) {
    HostMatrix<> dense{numbers.rows, std::ssize(shifts)};
    resize_on_threads(dense.values, dense.rows * dense.cols);
    for_each_item(dense.rows, [&](std::int64_t node) {
      for_each_entry(node, [&](NodeId col, float value) { dense(node, col) = value; });
    });
    return dense;
  }
  Csr sparse{numbers.rows, std::ssize(shifts)};
  for (std::int64_t node = 0; node < sparse.rows; ++node) {
    for_each_entry(node, [&](NodeId col, float value) {
      sparse.indices.push_back(col);
      sparse.weights.push_back(value);
    });
    sparse.offsets.push_back(std::ssize(sparse.indices));
  }
  return sparse;
}

void refuse_gaps(const FeatureCells& cells, const std::vector<Source>& sources) {
  for (std::int64_t row = 0; row < cells.numbers.rows; ++row) {
    for (const auto& [place, categories] : sources) {
      if (!categories.empty() || !std::isnan(cells.numbers(row, place))) continue;
      fail("{}: the node {} has no value in {}, and only scaled features may have gaps", cells.file,
           shown(cells.nodes[row]), cells.columns[place].description);
    }
  }
}

}  // namespace

NamedRows table_features(FeatureCells cells, const FeatureOptions& options, FeatureLayout& layout) {
  const std::vector<Source> sources = choose_sources(cells, options, layout);
  const std::string note = cells.node_note + settle_words(cells, sources);
  if (!options.scaled) refuse_gaps(cells, sources);
  layout.shifts = table_shifts(cells, sources, options);
  const std::vector<NodeId> order = sort_names(
      cells.nodes, cells.file, ", in the first column or the one that --node-column chooses");
  return {cells.file, std::move(cells.nodes), encode(cells.numbers, order, sources, layout.shifts),
          false, note};
}

HostMatrix<> array_features(MatrixView<const double> values, const FeatureOptions& options,
                            FeatureLayout& layout) {
  const auto cell = [&](std::int64_t row, std::int64_t col) { return values.row(row)[col]; };
  return {values.rows, values.cols, shifted(values.rows, values.cols, cell, options, layout)};
}

NamedRows read_features(Input& input, const Names& nodes, const FeatureOptions& options,
                        FeatureLayout& layout) {
  const auto of_table = [&](Input& table) {
    return table_features(read_feature_cells(table, nodes, options.table), options, layout);
  };
  const auto of_array = [&](Array&& array) {
    return array_values(std::move(array), options, layout);
  };
  return read_rows(input, options.table, {of_table, of_array});
}

}  // namespace hopvec::io
