// What hopvec.embed calls: a graph from a file or from arrays, and a preset trained on it.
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
#include "host/bindings/python/features.hpp"
#include "host/settings/preset.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Texts = std::map<std::string, std::string>;
using Vectors = nb::ndarray<nb::numpy, float, nb::ndim<2>>;

struct Input {
  Dataset data;
  io::Names names = {};
  std::vector<std::string> notes = {};
};

template <typename T>
std::vector<T> listed(const OptionalArray& array, const char* name) {
  const Span<const T> values = span<const T>(array, name);
  return {values.data, values.data + values.size};
}

Input from_arrays(NodeId nodes, const Array& sources, const Array& targets,
                  const OptionalArray& weights, bool directed, FeatureSource* features) {
  return {{Graph({nodes, listed<NodeId>(sources, "sources"), listed<NodeId>(targets, "targets"),
                  listed<float>(weights, "weights"), directed}),
           features != nullptr ? std::move(features->rows.values) : Features()}};
}

/// The name of each flag's value, which is empty for a switch.
Texts reading_flags() {
  settings::ReadingFlags reading;
  Texts flags;
  for (const settings::Flag& flag : reading.group().flags) flags[flag.names] = flag.value_name;
  return flags;
}

io::GraphOptions options_of(const Texts& flags) {
  settings::ReadingFlags reading;
  for (const settings::Flag& flag : reading.group().flags) {
    if (flags.contains(flag.names)) flag.set({flag.names, flags.at(flag.names)});
  }
  return reading.settled();
}

Input from_file(const Path& path, const Texts& flags, FeatureSource* features) {
  io::Input file = io::Input::open(path);
  io::NamedEdges edges = io::read_edges(file, options_of(flags));
  io::NamedRows rows;
  if (features != nullptr) {
    rows = features->take(edges.names);
    io::adopt_nodes(edges, rows);
  }
  std::vector<std::string> notes = edges.notes;
  if (!rows.note.empty()) notes.push_back("features" + rows.note);
  io::NamedGraph read = io::build_graph(std::move(edges));
  return {{read.graph, std::move(rows.values)}, std::move(read.names), std::move(notes)};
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
  module.def("from_arrays", from_arrays, "nodes"_a, "sources"_a, "targets"_a, "weights"_a.none(),
             "directed"_a, "features"_a.none(), unlocked);
  module.def("reading_flags", reading_flags);
  module.def("from_file", from_file, "path"_a, "flags"_a, "features"_a.none(), unlocked);
  module.def("embed", embed);
}

}  // namespace hopvec::python
