// hopvec._core, which is private to the Python package.
#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>

#include "host/bindings/python/arrays.hpp"
#include "host/runtime/context_access.hpp"

namespace hopvec::python {
namespace {

using namespace nb::literals;

/// `pool` hands out addresses through its methods `allocate` and `release`.
Allocator allocator_of(const nb::handle pool) {
  if (pool.is_none()) return {};
  auto allocate = nb::cast<std::function<std::uintptr_t(std::size_t)>>(pool.attr("allocate"));
  auto release = nb::cast<std::function<void(std::uintptr_t)>>(pool.attr("release"));
  return {[allocate](std::size_t bytes) { return reinterpret_cast<void*>(allocate(bytes)); },
          [release](void* memory, std::size_t /*bytes*/) {
            // While the interpreter ends, it frees the pool itself.
            if (nb::is_alive()) release(reinterpret_cast<std::uintptr_t>(memory));
          }};
}

void make_context(Context* context, const std::string& device, int threads, bool deterministic,
                  const std::string& precision, bool tune, std::optional<std::uintptr_t> stream,
                  std::size_t memory_limit, nb::handle pool) {
  ContextOptions options{.device = choose_device(device).device,
                         .threads = threads,
                         .deterministic = deterministic,
                         .precision = one_of<Precision>("precision", precision,
                                                        {{"fp32", Precision::Tf32},
                                                         {"strict_fp32", Precision::StrictFp32},
                                                         {"bf16", Precision::Bf16}}),
                         .memory_limit = memory_limit,
                         .allocator = allocator_of(pool),
                         .tune = tune};
  if (stream) options.stream = reinterpret_cast<void*>(*stream);
  new (context) Context(options);
  if (tune) backend_of(*context).timing().when = kernels::Timing::OnceRepaid;
}

void bind(nb::module_& module) {
  // PyTorch keeps cached plans alive until after the interpreter has ended.
  nb::set_leak_warnings(false);
  module.attr("version") = HOPVEC_VERSION;
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  const nb::exception<OutOfMemory> out_of_memory(
      module, "OutOfMemory", nb::make_tuple(error, nb::handle(PyExc_MemoryError)));
  nb::class_<Context>(module, "Context")
      .def("__init__", make_context, "device"_a, "threads"_a, "deterministic"_a, "precision"_a,
           "tune"_a, "stream"_a = nb::none(), "memory_limit"_a = 0, "pool"_a = nb::none())
      .def("synchronize", &Context::synchronize, nb::call_guard<nb::gil_scoped_release>())
      .def_prop_ro(
          "stream",
          [](const Context& context) { return reinterpret_cast<std::uintptr_t>(context.stream()); })
      .def("release_work_space",
           [](const Context& context) { backend_of(context).release_scratch(); })
      .def("take_handles",
           [](const Context& context, const Context& other) {
             backend_of(context).take_handles(backend_of(other));
           })
      .def_prop_ro("tuned_gathers",
                   [](const Context& context) { return backend_of(context).timing().made.size(); });
  bind_given(module);
  bind_results(module);
  bind_jobs(module);
  bind_operations(module);
  bind_attention(module);
  bind_candidates(module);
  bind_neighbors(module);
}

}  // namespace
}  // namespace hopvec::python

NB_MODULE(_core, module) {  // NOLINT(readability-identifier-naming)
  hopvec::python::bind(module);
}
