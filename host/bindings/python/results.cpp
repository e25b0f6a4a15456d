// What a job leaves with Python, and what can be done with it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "host/analysis/nearest.hpp"
#include "host/bindings/python/given.hpp"
#include "host/bindings/python/names.hpp"
#include "host/io/embedding_file.hpp"
#include "host/jobs/frontend.hpp"
#include "host/jobs/link_model.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;
using jobs::Kept;
using Path = std::filesystem::path;

/// An object for DLPack that takes the matrix over, or None. One column may become one dimension.
template <typename T>
nb::object exported(Matrix<T>& matrix, bool flatten = false) {
  const MatrixView<T> view = matrix.view();
  if (view.cols == 0) return nb::none();
  const nb::capsule owner(new Matrix<T>(std::exchange(matrix, {})),
                          [](void* held) noexcept { delete static_cast<Matrix<T>*>(held); });
  const std::array shape{static_cast<std::size_t>(view.rows), static_cast<std::size_t>(view.cols)};
  const int kind = view.device == Device{} ? nb::device::cpu::value : nb::device::cuda::value;
  return nb::ndarray<nb::array_api>(view.data, flatten ? 1 : 2, shape.data(), owner, nullptr,
                                    nb::dtype<T>(), kind, view.device.index)
      .cast();
}

nb::dict results_of(Kept& kept) {
  nb::dict results;
  results["names"] = to_list(kept.names);
  results["model"] = kept.model;
  results["embeddings"] = exported(kept.embeddings);
  results["predictions"] = kept.estimates.cols() > 0
                               ? exported(kept.estimates, true)
                               : exported(kept.predictions, kept.predictions.cols() == 1);
  results["probabilities"] = exported(kept.probabilities);
  results["walks"] = exported(kept.walks);
  results["links"] = exported(kept.links);
  results["scores"] = exported(kept.scores, true);
  results["points"] = exported(kept.points);
  results["picture"] = to_text(kept.picture);
  return results;
}

/// The shape and NumPy's name for the type.
std::pair<std::vector<std::size_t>, std::string> describe(const Array& array) {
  std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  constexpr std::array kKinds{"int", "uint", "float"};
  const nb::dlpack::dtype type = array.dtype();
  require(type.code < kKinds.size(), "an array on a GPU must hold integers or floats");
  return {std::move(shape), kKinds.at(type.code) + std::to_string(type.bits)};
}

/// `to` is packed, and has the shape and type of `from`.
void fetch(Context& context, const Array& from, const Array& to) {
  const auto bytes = [](const Array& array) -> MatrixView<std::byte> {
    const auto size = static_cast<std::int64_t>(array.itemsize());
    const std::int64_t cols = array.ndim() == 2 ? static_cast<std::int64_t>(array.shape(1)) : 1;
    require(array.ndim() == 1 || (array.ndim() == 2 && (cols == 1 || array.stride(1) == 1)),
            "an array on a GPU must be a vector, or a matrix with contiguous rows");
    return {static_cast<std::byte*>(array.data_handle()) + array.byte_offset(),
            static_cast<std::int64_t>(array.shape(0)), cols * size,
            std::max(array.stride(0), array.shape(0) > 1 ? 0 : cols) * size,
            device_of(array, "the array")};
  };
  copy(context, bytes(from), bytes(to));
}

std::vector<std::pair<NodeId, float>> most_similar(Context& context, const Array& vectors,
                                                   NodeId row, std::int64_t count) {
  std::vector<std::pair<NodeId, float>> found;
  for (const auto [other, score] :
       analysis::most_similar(context, matrix<const float>(vectors, "vectors"), row, count)) {
    found.emplace_back(other, score);
  }
  return found;
}

void save_embeddings(const Path& path, const std::optional<std::string>& format,
                     const nb::list& names, const Array& vectors) {
  const auto named = [&] {
    return static_cast<io::EmbeddingFormat>(
        settings::Value{"format", *format}.index(jobs::embedding_formats()));
  };
  const MatrixView<const float> rows = matrix<const float>(vectors, "vectors");
  require(rows.rows == static_cast<std::int64_t>(names.size()), "there are {} vectors for {} nodes",
          rows.rows, names.size());
  io::EmbeddingFile(path, format ? named() : io::embedding_format_of(path))
      .write(to_names(names),
             io::RowSource{rows.rows, rows.cols, [&](const auto& take) { take(rows); }});
}

nb::tuple load_embeddings(const Path& path) {
  io::NamedRows rows = io::read_rows(path);
  Context host;
  Matrix<> vectors(host, io::to_dense(std::move(rows.values)).view());
  return nb::make_tuple(to_list(rows.names), exported(vectors));
}

Model table_model(const nb::list& names, const Array& vectors) {
  Context host;
  io::NamedRows rows = io::sort_by_name(
      {to_names(names), to_host(host, matrix<const float>(vectors, "vectors"))}, "the embeddings");
  return Access::wrap<Model>(lookup_model(io::to_dense(std::move(rows.values))))
      .with_names({.nodes = std::move(rows.names)});
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load", &Model::load)
      .def("save", &Model::save)
      .def("as_given", [](const Model& model) { return HeldInput{model}; })
      .def_prop_ro("dimensions", &Model::dimensions)
      .def_prop_ro("feature_width", &Model::feature_width)
      .def_prop_ro("multi_label", &Model::multi_label)
      .def_prop_ro("has_readout", [](const Model& model) { return model.readout().has_value(); })
      .def_prop_ro("regresses", &Model::regresses)
      .def_prop_ro("relations", [](const Model& model) { return to_list(model.names().relations); })
      .def_prop_ro("has_two_sides",
                   [](const Model& model) { return jobs::count_left(model.names().nodes) > 0; })
      .def_prop_ro("class_count", &Model::classes)
      .def_prop_ro("classes", [](const Model& model) { return to_list(model.names().classes); });
  nb::class_<Kept>(module, "Kept")
      .def(
          "__init__",
          [](Kept* kept, bool embeddings, bool predictions, bool probabilities, bool on_device) {
            new (kept) Kept{{embeddings, predictions, probabilities, on_device}};
          },
          "embeddings"_a = false, "predictions"_a = false, "probabilities"_a = false,
          "on_device"_a = false)
      .def_prop_ro("notes", [](const Kept& kept) { return to_list(kept.notes); })
      .def("take", results_of);
  module.def("describe", describe);
  module.def("fetch", fetch);
  module.def("most_similar", most_similar, nb::call_guard<nb::gil_scoped_release>());
  module.def("save_embeddings", save_embeddings, "path"_a, "format"_a.none(), "names"_a,
             "vectors"_a);
  module.def("load_embeddings", load_embeddings);
  module.def("table_model", table_model);
  module.def("save_text", [](const Path& path, nb::handle text) {
    io::Output out(path);
    out.write(to_bytes(text));
    out.commit();
  });
}

}  // namespace hopvec::python
