#include "host/io/rows.hpp"

#include <algorithm>
#include <numeric>

#include "host/graph/entries.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/node_table.hpp"
#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/model/features.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

HostMatrix<> matrix_of(Array array, const RowDecoders& decoders) {
  require(!array.shape().empty() && array.size() > 0, "{}: the array has no rows", array.name());
  const std::int64_t rows = array.shape()[0];
  const std::int64_t cols = array.size() / rows;
  return {rows, cols, decoders.array ? decoders.array(std::move(array)) : std::move(array).reals()};
}

NamedRows positional_rows(HostMatrix<> values, const std::string& file) {
  return {file, positional_names(values.rows), std::move(values), true};
}

NamedRows positional_rows(Entries entries, const std::string& file) {
  require(entries.rows > 0 && entries.cols > 0, "{}: the matrix is {} x {}", file, entries.rows,
          entries.cols);
  if (entries.dense) return positional_rows(to_dense(to_csr(std::move(entries))), file);
  Names names = positional_names(entries.rows);
  return {file, std::move(names), to_csr(std::move(entries)), true};
}

NamedRows archive_rows(Input& input, const RowDecoders& decoders) {
  Archive archive = read_npz(input);
  if (archive.contains("format")) {
    return positional_rows(sparse_entries(archive, input.name()), input.name());
  }
  if (archive.size() == 1)
    return positional_rows(matrix_of(std::move(archive.begin()->second), decoders), input.name());
  require(archive.size() == 2 && archive.contains("IDs") && archive.contains("data"),
          "{}: expected the arrays \"IDs\" and \"data\", a SciPy sparse matrix, or one array",
          input.name());
  ListedRows rows{{}, matrix_of(std::move(archive.at("data")), decoders)};
  const Array& ids = archive.at("IDs");
  for (std::int64_t row = 0; row < ids.size(); ++row) rows.names.push_back(ids.text(row));
  return sort_by_name(std::move(rows), input.name());
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  Input input = Input::open(path);
  Lines lines(input);
  std::vector<std::string> all;
  for (std::string_view line; lines.next(line);) {
    if (line.empty()) continue;
    if (all.size() == all.capacity()) reserve_huge(all, 2 * all.size());
    all.emplace_back(line);
  }
  return all;
}

/// Reads on from the row that the table is at. Without a `node` column it gives no names.
ListedRows read_numbers(Table& table, const std::vector<std::size_t>& columns,
                        const NodeColumn* node) {
  const auto read = [&](Table& row, ListedRows& part) {
    if (row.size() > row.width()) {
      row.lines().fail("the row has {} fields, but most have {}", row.size(), row.width());
    }
    if (node != nullptr) part.names.push_back(node->name(row));
    for (const std::size_t column : columns)
      part.values.values.push_back(row.number(column, "value"));
  };
  ListedRows rows{.values = {0, std::ssize(columns)}};
  table.read_rest<ListedRows>(read, [&](ListedRows& part, std::int64_t) {
    append(rows.names, part.names, table.lines().growth_to_come());
    append(rows.values.values, part.values.values, table.lines().growth_to_come());
  });
  rows.values.rows = std::ssize(rows.values.values) / rows.values.cols;
  return rows;
}

ListedRows read_row_table(Input& input, const NodeTableOptions& options) {
  Table table(input, options.text, {[&](Cells row) { return is_row_header(row, options); }});
  require(table.next(), "{}: it holds no rows", input.name());
  const NodeColumn node = node_column(table, options, [&] { return first_node_column(table); });
  std::string note;
  std::vector<std::size_t> columns;
  for (std::size_t column = table.first_column(); column < table.width(); ++column) {
    if (column == node.place) continue;
    if (holds_answers(table, column, options)) {
      note += fmt::format("; {} left out", table.describe(column));
    } else {
      columns.push_back(column);
    }
  }
  require(!columns.empty(), "{}: expected a name and numbers on each row", input.name());
  ListedRows rows = read_numbers(table, columns, &node);
  rows.note = note;
  return rows;
}

/// Tab-separated numbers with no names and no header.
HostMatrix<> read_bare_table(Input& input) {
  Table table(input, {.delimiter = '\t', .header = false}, {});
  std::vector<std::size_t> columns(table.width());
  std::iota(columns.begin(), columns.end(), 0);
  return table.next() ? read_numbers(table, columns, nullptr).values : HostMatrix<>();
}

}  // namespace

NamedRows read_rows(Input& input, const NodeTableOptions& options, const RowDecoders& decoders) {
  const std::string& file = input.name();
  const bool npy = is_npy(input);
  const auto companion = names_file(file, npy ? EmbeddingFormat::Npy : EmbeddingFormat::Projector);
  if ((npy || extension_of(file) == ".tsv") && std::filesystem::is_regular_file(companion)) {
    return sort_by_name(
        {read_lines(companion), npy ? matrix_of(Array(input), decoders) : read_bare_table(input)},
        fmt::format("{} with {}", file, companion.string()));
  }
  if (npy) return positional_rows(matrix_of(Array(input), decoders), file);
  if (is_zip(input)) return archive_rows(input, decoders);
  if (is_matrix_market(input)) return positional_rows(read_matrix_market(input, true), file);
  std::optional<ListedRows> rows;
  if (!options.text.header) rows = read_word2vec(input);
  if (!rows && decoders.table) return decoders.table(input);
  return sort_by_name(rows ? std::move(*rows) : read_row_table(input, options), file);
}

NamedRows read_rows(const std::filesystem::path& path, const NodeTableOptions& options) {
  Input input = Input::open(path);
  return read_rows(input, options);
}

std::vector<NodeId> sort_names(std::vector<std::string>& names, const std::string& file,
                               std::string_view advice) {
  const auto out_of_order = [](const auto& a, const auto& b) { return !name_less(a, b); };
  if (std::ranges::adjacent_find(names, out_of_order) == names.end()) return {};
  std::vector<NodeId> order = order_by_name(names);
  Names sorted;
  resize_on_threads(sorted, names.size());
  for_each_item(std::ssize(names),
                [&](std::int64_t row) { sorted[row] = std::move(names[order[row]]); });
  names = std::move(sorted);
  if (const auto repeated = std::ranges::adjacent_find(names); repeated != names.end()) {
    fail("{}: the node {} has two rows; each row needs its node's name{}", file, shown(*repeated),
         advice);
  }
  return order;
}

NamedRows sort_by_name(ListedRows rows, const std::string& file) {
  std::vector<std::string>& names = rows.names;
  HostMatrix<>& values = rows.values;
  require(std::ssize(names) == values.rows, "{}: it has {}, but {}", file,
          counted(values.rows, "row"), counted(std::ssize(names), "name"));
  const std::vector<NodeId> order = sort_names(names, file);
  if (order.empty()) return {file, std::move(names), std::move(values), false, rows.note};
  HostMatrix<> sorted{values.rows, values.cols};
  resize_on_threads(sorted.values, values.values.size());
  for_each_item(values.rows, [&](std::int64_t row) {
    std::copy_n(values.view().row(order[row]), values.cols, sorted.view().row(row));
  });
  return {file, std::move(names), std::move(sorted), false, rows.note};
}

HostMatrix<> to_dense(Features values) {
  const Csr* sparse = std::get_if<Csr>(&values);
  if (sparse == nullptr) return std::get<HostMatrix<>>(std::move(values));
  auto dense = HostMatrix<>::zeros(sparse->rows, sparse->cols);
  for_each_entry(sparse->view(), [&](NodeId row, NodeId col, float to) { dense(row, col) = to; });
  return dense;
}

std::int64_t width_of(const Features& values) {
  return shape_of(values).second;
}

}  // namespace hopvec::io
