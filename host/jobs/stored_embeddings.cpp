#include "host/jobs/stored_embeddings.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::jobs {
namespace {

bool counts_from(int first, const io::Names& names) {
  return !names.empty() && names.front() == std::to_string(first) &&
         names.back() == std::to_string(first + names.size() - 1);
}

void count_rows_from(std::optional<int> first, io::NamedRows& rows) {
  if (!first || counts_from(*first, rows.names)) return;
  require(counts_from(0, rows.names),
          "{}: --count-from is for vectors of the nodes 0 to n-1, and these have other names",
          rows.file);
  rows.names = io::positional_names(std::ssize(rows.names), *first);
}

io::NamedRows given_rows(const TableFile& file) {
  const auto& [values, names] = std::get<GivenRows>(*file.given);
  Context host;
  HostMatrix<> vectors = to_host(host, std::get<MatrixView<const float>>(values));
  require(!vectors.values.empty(), "{}: it holds no vectors", file.path);
  const auto bad =
      std::ranges::find_if_not(vectors.values, [](float value) { return std::isfinite(value); });
  if (bad != vectors.values.end()) {
    fail("{}, row {}: it has the value {}", file.path,
         (bad - vectors.values.begin()) / vectors.cols, *bad);
  }
  if (!names.empty()) return io::sort_by_name({names, std::move(vectors)}, file.path);
  return {file.path, io::positional_names(vectors.rows), std::move(vectors), true};
}

}  // namespace

io::NamedRows load_embeddings(const TableFile& file, std::optional<int> count_from) {
  io::NamedRows rows =
      file.given == nullptr ? io::read_rows(file.path, {file.layout}) : given_rows(file);
  say(fmt::format("{}: {} of {}{}", rows.file, io::counted(std::ssize(rows.names), "vector"),
                  io::counted(io::width_of(rows.values), "dimension"),
                  rows.positional ? ", named by their rows from 0" : ""));
  count_rows_from(count_from, rows);
  return rows;
}

io::Names unembedded_nodes(const io::NodeValues& labels, const io::NamedRows& rows,
                           std::optional<int> count_from, std::string_view fate) {
  constexpr std::size_t kMostPercent = 10;
  const auto has = [&](std::size_t node) {
    return std::ranges::count(labels.rows, std::to_string(node), &io::NodeValue::node) > 0;
  };
  const std::size_t count = rows.names.size();
  require(
      count_from || !counts_from(0, rows.names) || has(0) || !has(count),
      "{} has the node {} and no node 0, but the rows of {} are the nodes \"0\" to \"{}\"; pass "
      "--count-from 1 if the labels count those rows from 1, or else --count-from 0",
      labels.file, count, rows.file, count - 1);
  io::Names missing = io::unknown_nodes(labels, rows.names);
  if (missing.empty()) return missing;
  const std::size_t labelled = io::unknown_nodes(labels, {}).size();
  const std::string fact =
      fmt::format("{} has no vector for {} of the {} nodes in {}, such as {}", rows.file,
                  missing.size(), labelled, labels.file, io::shown(missing.back()));
  // Labels that count from 1 miss only one row of an array, and are all on the wrong nodes.
  require(!rows.positional, "{}: it holds no names, so its rows are the nodes {} to {}", fact,
          io::shown(rows.names.front()), io::shown(rows.names.back()));
  require(100 * missing.size() <= kMostPercent * labelled, "{}; its names are such as {}", fact,
          io::shown(rows.names.back()));
  say(fmt::format("{}; they are {}", fact, fate));
  return missing;
}

InitialEmbeddings InitialEmbeddings::load(const TableFile& file, const LoadedData& loaded,
                                          Report& report) {
  if (file.empty()) return {};
  io::NamedRows rows = load_embeddings(file);
  if (rows.positional && loaded.names.front() == "1" && loaded.positional) count_rows_from(1, rows);
  io::check_origin(loaded.origin_in_doubt, rows.file, rows.names);
  const io::Names& names = loaded.names;
  InitialEmbeddings initial{io::to_dense(std::move(rows.values)), {}};
  std::int64_t known = 0;
  for (const std::string& name : rows.names) {
    initial.nodes.push_back(io::find_name(names, name).value_or(kNoNode));
    known += initial.nodes.back() == kNoNode ? 0 : 1;
  }
  require(known > 0, "{} has a vector for none of the graph's nodes", rows.file);
  say(fmt::format("nodes that start from those: {}; new: {}; no longer in the graph: {}", known,
                  std::ssize(names) - known, std::ssize(rows.names) - known));
  report.add_detail("initialized_nodes", known);
  return initial;
}

}  // namespace hopvec::jobs
