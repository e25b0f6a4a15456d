// What hopvec.embed calls: data from files or from arrays, and a preset trained on it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <map>

#include "hopvec/trainer.hpp"
#include "host/bindings/python/arrays.hpp"
#include "host/bindings/python/ctrl_c.hpp"
#include "host/io/features.hpp"
#include "host/settings/preset.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Texts = std::map<std::string, std::string>;
using Vectors = nb::ndarray<nb::numpy, float, nb::ndim<2>>;
using Input = io::NamedGraph;

/// Rows from arrays, or a file that is read once the graph's nodes are known. It is used once.
struct FeatureSource {
  io::RowReader read;
};

constexpr const char* kFeatures = "features";

template <typename T>
std::vector<T> listed(const OptionalArray& array, const char* name) {
  const Span<const T> values = span<const T>(array, name);
  return {values.data, values.data + values.size};
}

FeatureSource source_of(io::NamedRows given) {
  return {[rows = std::move(given)](const io::Names& nodes) mutable {
    if (rows.positional && !nodes.empty()) {  // A graph from arrays has no names to match.
      const auto* dense = std::get_if<HostMatrix<>>(&rows.values);
      rows.names = io::positional_names(dense ? dense->rows : std::get<Csr>(rows.values).rows);
    }
    return std::move(rows);
  }};
}

FeatureSource dense_features(const Array& values, const std::vector<nb::bytes>& names) {
  Context host;
  io::ListedRows rows{{}, to_host(host, matrix<const float>(values, kFeatures))};
  if (names.empty()) return source_of({kFeatures, {}, std::move(rows.values), true});
  rows.names.reserve(names.size());
  for (const nb::bytes& name : names) rows.names.emplace_back(name.c_str(), name.size());
  return source_of(io::sort_by_name(std::move(rows), kFeatures));
}

FeatureSource sparse_features(const Array& offsets, const Array& indices, const Array& values,
                              std::int64_t cols) {
  Csr rows{static_cast<std::int64_t>(offsets.size()) - 1, cols,
           listed<std::int64_t>(offsets, kFeatures), listed<NodeId>(indices, kFeatures),
           listed<float>(values, kFeatures)};
  return source_of({kFeatures, {}, std::move(rows), true});
}

FeatureSource feature_file(const Path& path, const std::string& node_column, bool scaled) {
  return {[=](const io::Names& nodes) {
    io::Input input = io::Input::open(path);
    io::FeatureLayout layout;
    return io::read_features(input, nodes, {{.node_column = node_column}, scaled}, layout);
  }};
}

Input from_arrays(NodeId nodes, const Array& sources, const Array& targets,
                  const OptionalArray& weights, bool directed, FeatureSource* features) {
  return {{Graph({nodes, listed<NodeId>(sources, "sources"), listed<NodeId>(targets, "targets"),
                  listed<float>(weights, "weights"), directed}),
           features != nullptr ? features->read({}).values : Features()}};
}

/// The name of each flag's value, which is empty for a switch.
Texts reading_flags() {
  settings::ReadingFlags reading;
  Texts flags;
  for (const settings::Flag& flag : reading.group().flags) flags[flag.names] = flag.value_name;
  return flags;
}

Input from_file(const Path& path, const Texts& flags, FeatureSource* features) {
  settings::ReadingFlags reading;
  for (const settings::Flag& flag : reading.group().flags) {
    if (flags.contains(flag.names)) flag.set({flag.names, flags.at(flag.names)});
  }
  if (features == nullptr) return io::read_graph(path, reading.settled());
  std::string note;
  Input input = io::read_graph(path, reading.settled(), [&](const io::Names& nodes) {
    io::NamedRows rows = features->read(nodes);
    note = rows.note;
    return rows;
  });
  if (!note.empty()) input.notes.push_back(kFeatures + note);
  return input;
}

nb::list names_of(const Input& input) {
  nb::list names;
  for (const std::string& name : input.names) names.append(nb::bytes(name.data(), name.size()));
  return names;
}

/// Takes the interpreter's lock only now and then, to report progress and to see Ctrl-C.
ProgressCallback throttled(const std::function<void(std::int64_t, std::int64_t)>& progress) {
  using Clock = std::chrono::steady_clock;
  return [&progress, next = Clock::now()](const Progress& at) mutable {
    if (Clock::now() < next && at.steps_done < at.steps) return true;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress(at.steps_done, at.steps);
    next = Clock::now() + std::chrono::milliseconds(50);
    return true;
  };
}

Vectors embed(Context& context, const Input& input, const std::string& method, const Texts& given,
              std::uint64_t seed, const std::function<void(std::int64_t, std::int64_t)>& progress,
              const std::function<void(std::string)>& warn) {
  std::vector<settings::Value> values;
  values.reserve(given.size());
  for (const auto& [name, text] : given) values.push_back({name, text});
  const settings::Preset preset = settings::preset(method, values, input.data);
  if (!preset.warning.empty()) warn(preset.warning);

  auto result = std::make_unique<HostMatrix<>>();
  {
    const nb::gil_scoped_release unlocked;
    const StopsOnCtrlC stops;
    Trainer trainer(context, preset.method, input.data, {.seed = seed});
    if (!trainer.fit(throttled(progress)).converged.value_or(true)) {
      warn("the solver stopped short of its tolerance, so the vectors are approximate");
    }
    *result = std::move(trainer).finish();
  }
  const MatrixView<float> view = result->view();
  const nb::capsule owner(result.release(),
                          [](void* matrix) noexcept { delete static_cast<HostMatrix<>*>(matrix); });
  return {
      view.data, {static_cast<std::size_t>(view.rows), static_cast<std::size_t>(view.cols)}, owner};
}

}  // namespace

void bind_embedding(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release, StopsOnCtrlC> unlocked;
  nb::class_<Input>(module, "Input").def("names", names_of).def_ro("notes", &Input::notes);
  const nb::class_<FeatureSource> source(module, "FeatureSource");
  module.def("dense_features", dense_features, "values"_a, "names"_a);
  module.def("sparse_features", sparse_features, "offsets"_a, "indices"_a, "values"_a, "cols"_a);
  module.def("feature_file", feature_file, "path"_a, "node_column"_a, "scaled"_a);
  module.def("from_arrays", from_arrays, "nodes"_a, "sources"_a, "targets"_a, "weights"_a.none(),
             "directed"_a, "features"_a.none(), unlocked);
  module.def("reading_flags", reading_flags);
  module.def("from_file", from_file, "path"_a, "flags"_a, "features"_a.none(), unlocked);
  module.def("embed", embed);
}

}  // namespace hopvec::python
