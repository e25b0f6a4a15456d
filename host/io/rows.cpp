#include "host/io/rows.hpp"

#include <algorithm>

#include "host/io/embedding_file.hpp"
#include "host/io/matrix_market.hpp"
#include "host/io/numpy.hpp"
#include "host/io/origin.hpp"
#include "host/io/row_text.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

NamedRows sort_by_name(ListedRows listed, const std::string& file) {
  NamedRows rows = named_rows(std::move(listed.names), std::move(listed.values), file);
  rows.note = listed.note;
  return rows;
}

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

}  // namespace

NamedRows read_rows(Input& input, const NodeTableOptions& options, const RowDecoders& decoders) {
  if (is_npy(input)) return positional_rows(matrix_of(Array(input), decoders), input.name());
  if (is_zip(input)) return archive_rows(input, decoders);
  if (is_matrix_market(input))
    return positional_rows(read_matrix_market(input, true), input.name());
  std::optional<ListedRows> rows;
  if (!options.text.header) rows = read_word2vec(input);
  if (!rows && decoders.table) return decoders.table(input);
  return sort_by_name(rows ? std::move(*rows) : read_row_table(input, options), input.name());
}

NamedRows read_rows(const std::filesystem::path& path, const NodeTableOptions& options,
                    const RowDecoders& decoders) {
  Input input = Input::open(path);
  const EmbeddingFormat format = is_npy(input) ? EmbeddingFormat::Npy : EmbeddingFormat::Projector;
  const std::filesystem::path companion = names_file(path, format);
  const bool has_companion = (format == EmbeddingFormat::Npy || extension_of(path) == ".tsv") &&
                             std::filesystem::is_regular_file(companion);
  if (!has_companion) return read_rows(input, options, decoders);
  return sort_by_name(
      {read_lines(companion),
       format == EmbeddingFormat::Npy ? matrix_of(Array(input), decoders) : read_bare_table(input)},
      fmt::format("{} with {}", input.name(), companion.string()));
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

NamedRows named_rows(std::vector<std::string> names, HostMatrix<> values, const std::string& file) {
  require(std::ssize(names) == values.rows, "{}: it has {}, but {}", file,
          counted(values.rows, "row"), counted(std::ssize(names), "name"));
  const std::vector<NodeId> order = sort_names(names, file);
  if (order.empty()) return {file, std::move(names), std::move(values)};
  HostMatrix<> sorted{values.rows, values.cols};
  resize_on_threads(sorted.values, values.values.size());
  for_each_item(values.rows, [&](std::int64_t row) {
    std::copy_n(values.view().row(order[row]), values.cols, sorted.view().row(row));
  });
  return {file, std::move(names), std::move(sorted)};
}

HostMatrix<> to_dense(Features values) {
  const Csr* sparse = std::get_if<Csr>(&values);
  if (sparse == nullptr) return std::get<HostMatrix<>>(std::move(values));
  auto dense = HostMatrix<>::zeros(sparse->rows, sparse->cols);
  for (std::int64_t row = 0; row < sparse->rows; ++row) {
    for (std::int64_t entry = sparse->offsets[row]; entry < sparse->offsets[row + 1]; ++entry) {
      dense(row, sparse->indices[entry]) = sparse->weights[entry];
    }
  }
  return dense;
}

std::int64_t width_of(const Features& values) {
  const Csr* sparse = std::get_if<Csr>(&values);
  return sparse != nullptr ? sparse->cols : std::get<HostMatrix<>>(values).cols;
}

NamedRows with_zero_rows(NamedRows rows, const Names& more) {
  ListedRows listed{std::move(rows.names), to_dense(std::move(rows.values))};
  listed.names.insert(listed.names.end(), more.begin(), more.end());
  listed.values.rows = std::ssize(listed.names);
  listed.values.values.resize(listed.values.rows * listed.values.cols);
  return sort_by_name(std::move(listed), rows.file);
}

void adopt_nodes(NamedEdges& edges, const NamedRows& features) {
  const std::int64_t rows = std::ssize(features.names);
  // Two matrices pair row by row, whatever --count-from calls the rows.
  if (features.positional && edges.positional && !edges.bipartite && rows == edges.list.nodes)
    return;
  check_origin(edges.origin_in_doubt, features.file, features.names);
  std::vector<NodeId> ids(edges.names.size());
  for_each_item(std::ssize(ids), [&](std::int64_t node) {
    const std::string& name = edges.names[node];
    const bool in_place = node < rows && features.names[node] == name;
    const auto id = in_place ? static_cast<NodeId>(node) : find_name(features.names, name);
    if (!id && features.positional) {
      fail(
          "{} has the node {}, but {} holds no names, so its rows are the nodes \"0\" to \"{}\"; "
          "number the nodes from 0, or give the features as a table with a name on each row",
          edges.file, shown(name), features.file, rows - 1);
    }
    if (!id)
      fail("{} has the node {}, but {} has no row for it", edges.file, shown(name), features.file);
    ids[node] = *id;
  });
  const std::int64_t added = rows - edges.list.nodes;
  if (added == 0) return;
  require(!edges.positional, "{} is a matrix of {}, but {} has {}", edges.file,
          counted(edges.list.nodes, "node"), features.file, counted(rows, "row"));
  for_each_item(std::ssize(edges.list.sources), [&](std::int64_t edge) {
    edges.list.sources[edge] = ids[edges.list.sources[edge]];
    edges.list.targets[edge] = ids[edges.list.targets[edge]];
  });
  edges.list.nodes = static_cast<NodeId>(rows);
  const auto extra = std::ranges::mismatch(features.names, edges.names).in1;
  edges.notes.push_back(fmt::format("{} with features but no edge, such as {}",
                                    counted(added, "node"), shown(*extra)));
  reserve_on_threads(edges.names, rows);
  edges.names = features.names;
}

}  // namespace hopvec::io
