// The features that hopvec.embed is given.
#include "host/bindings/python/features.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "host/bindings/python/arrays.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;

constexpr const char* kName = "features";

FeatureSource dense_features(const Array& values, const std::vector<nb::bytes>& names) {
  Context host;
  HostMatrix<> rows = to_host(host, matrix<const float>(values, kName));
  if (names.empty()) return {{kName, {}, std::move(rows), true}};
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const nb::bytes& name : names) texts.emplace_back(name.c_str(), name.size());
  return {io::named_rows(std::move(texts), std::move(rows), kName)};
}

FeatureSource sparse_features(const Array& offsets, const Array& indices, const Array& values,
                              std::int64_t cols) {
  Context host;
  Csr rows{static_cast<std::int64_t>(offsets.size()) - 1, cols,
           to_host(host, span<const std::int64_t>(offsets, kName)),
           to_host(host, span<const NodeId>(indices, kName)),
           to_host(host, span<const float>(values, kName))};
  return {{kName, {}, std::move(rows), true}};
}

FeatureSource feature_file(const std::filesystem::path& path, const std::string& node_column,
                           bool scaled) {
  return {.path = path, .options = {{.node_column = node_column}, scaled}};
}

}  // namespace

io::NamedRows FeatureSource::take(const io::Names& nodes) {
  io::FeatureLayout layout;
  if (!path.empty()) return io::read_features(path, nodes, options, layout);
  if (rows.positional) {
    const auto* dense = std::get_if<HostMatrix<>>(&rows.values);
    rows.names = io::positional_names(dense ? dense->rows : std::get<Csr>(rows.values).rows);
  }
  return std::move(rows);
}

void bind_features(nb::module_& module) {
  const nb::class_<FeatureSource> source(module, "FeatureSource");
  module.def("dense_features", dense_features, "values"_a, "names"_a);
  module.def("sparse_features", sparse_features, "offsets"_a, "indices"_a, "values"_a, "cols"_a);
  module.def("feature_file", feature_file, "path"_a, "node_column"_a, "scaled"_a);
}

}  // namespace hopvec::python
