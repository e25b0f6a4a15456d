// What Python gives a job in place of files.
#include "host/bindings/python/given.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "host/bindings/python/names.hpp"
#include "host/io/node_table.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;

template <typename T>
nb::ndarray<nb::numpy, T> to_numpy(auto values) {
  using Values = decltype(values);
  auto* owned = new Values(std::move(values));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<Values*>(held); });
  return {owned->data(), {owned->size()}, owner};
}

/// The bounds and bytes, as in io::Texts, of a packed NumPy array of objects. It is read in place,
/// since a list of them would cost two more visits to each. `spell` gives the text of what is no
/// str.
nb::tuple pack_texts(nb::handle objects, const nb::callable& spell) {
  constexpr std::int64_t kAhead = 16;
  const auto count = static_cast<std::int64_t>(nb::len(objects));
  const auto* cells = reinterpret_cast<PyObject* const*>(
      nb::cast<std::uintptr_t>(objects.attr("ctypes").attr("data")));
  std::vector<std::int64_t> bounds{0};
  bounds.reserve(count + 1);
  std::string bytes;
  for (std::int64_t row = 0; row < count; ++row) {
    __builtin_prefetch(cells[std::min(row + kAhead, count - 1)]);
    const nb::handle cell = cells[row];
    const bool is_text = cell.type().ptr() == reinterpret_cast<PyObject*>(&PyUnicode_Type);
    is_text ? append_bytes(cell, bytes) : append_bytes(spell(cell), bytes);
    bounds.push_back(std::ssize(bytes));
  }
  return nb::make_tuple(to_numpy<std::int64_t>(std::move(bounds)),
                        to_numpy<std::uint8_t>(std::move(bytes)));
}

/// Each column has a name, values, bounds, picks and categorical.
HeldInput frame(const std::string& name, std::int64_t rows, const nb::list& columns) {
  HeldInput held{io::Frame{name, rows}};
  for (const nb::handle column : columns) {
    const auto array = [&](const char* field) {
      auto given = nb::cast<OptionalArray>(column.attr(field));
      if (given) held.arrays.push_back(*given);
      return given;
    };
    const Array values = array("values").value();
    io::FrameColumn own{to_bytes(column.attr("name")),
                        {},
                        span<const std::int64_t>(array("picks"), "picks").data,
                        nb::cast<bool>(column.attr("categorical"))};
    if (const OptionalArray bounds = array("bounds")) {
      own.values =
          io::Texts{span<const std::int64_t>(bounds, "bounds").data,
                    reinterpret_cast<const char*>(span<const std::uint8_t>(values, "text").data)};
    } else if (holds<double>(values)) {
      own.values = span<const double>(values, "numbers").data;
    } else {
      own.values = span<const std::int64_t>(values, "numbers").data;
    }
    std::get<io::Frame>(held.given).columns.push_back(std::move(own));
  }
  return held;
}

HeldInput edges(NodeId nodes, const Array& sources, const Array& targets,
                const OptionalArray& weights, const nb::list& names) {
  return {jobs::GivenEdges{{nodes, index_span(sources, "sources"), index_span(targets, "targets"),
                            span<const float>(weights, "weights")},
                           to_names(names)},
          {sources, targets, weights.value_or(Array())}};
}

HeldInput dense_rows(const Array& values, const nb::list& names) {
  if (holds<double>(values))
    return {jobs::GivenRows{matrix<const double>(values, "rows")}, {values}};
  return {jobs::GivenRows{matrix<const float>(values, "rows"), to_names(names)}, {values}};
}

HeldInput sparse_rows(const Array& offsets, const Array& indices, const Array& values,
                      std::int64_t cols) {
  Context host;
  Csr rows = to_csr(host, cols, index_span(offsets, "offsets"), index_span(indices, "indices"));
  rows.weights = to_host(host, span<const float>(values, "values"));  // They may be missing.
  return {jobs::GivenRows{std::move(rows)}};
}

}  // namespace

void bind_given(nb::module_& module) {
  const nb::class_<HeldInput> input(module, "Given");
  module.def("pack_texts", pack_texts);
  module.def("frame", frame);
  module.def("edges", edges, "nodes"_a, "sources"_a, "targets"_a, "weights"_a.none(), "names"_a);
  module.def("dense_rows", dense_rows);
  module.def("sparse_rows", sparse_rows);
  module.def("order_by_name", [](const nb::list& names) {
    return to_numpy<NodeId>(io::order_by_name(to_names(names)));
  });
  module.def("find_node_column",
             [](const nb::list& names) { return io::find_node_column(to_names(names)); });
}

}  // namespace hopvec::python
