#include "hopvec/ops/neighbors.hpp"

#include <nanobind/stl/vector.h>

#include "host/bindings/python/arrays.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec::python {
namespace {

void make_sampler(NeighborSampler* sampler, Context& context, const Topology& topology,
                  const Arrays<1>& weights) {
  new (sampler) NeighborSampler(context, topology, span<const float>(weights[0], "the weights"));
}

NeighborSample sample(const NeighborSampler& sampler, Context& context, const Arrays<1>& seeds,
                      std::vector<int> fanout, bool replace, bool disjoint, std::uint64_t seed) {
  return sample_neighbors(context, sampler, span<const NodeId>(seeds[0], "the seeds"),
                          {std::move(fanout), replace, disjoint, {seed}});
}

/// Copies the nodes, seeds, sources, targets and edges into arrays of 64 bits.
void read(const NeighborSample& sample, Context& context, const Arrays<5>& arrays) {
  const auto widen = [&]<typename T>(const Buffer<T>& from, const OptionalArray& array) {
    const auto to = span<std::int64_t>(array, "a sample's array");
    require(to.size == from.size(), "a sample has {} numbers for {} places", from.size(), to.size);
    run_step(context, kernels::CopyIndices<T, std::int64_t>{to.size, from.data(), to.data});
  };
  widen(sample.nodes, arrays[0]);
  widen(sample.seeds, arrays[1]);
  widen(sample.sources, arrays[2]);
  widen(sample.targets, arrays[3]);
  widen(sample.edges, arrays[4]);
}

}  // namespace

void bind_neighbors(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<NeighborSample>(module, "NeighborSample")
      .def_ro("node_counts", &NeighborSample::node_counts)
      .def_ro("edge_counts", &NeighborSample::edge_counts)
      .def_prop_ro("topology", [](const NeighborSample& own) { return own.topology; })
      .def("read", read, unlocked);
  nb::class_<NeighborSampler>(module, "NeighborSampler")
      .def("__init__", make_sampler, unlocked)
      .def("sample", sample, unlocked);
}

}  // namespace hopvec::python
