#include "hopvec/ops/neighbors.hpp"

#include "host/bindings/c/csr.hpp"

using namespace hopvec;
using namespace hopvec::c;

// NOLINTBEGIN(readability-identifier-naming)
struct hopvec_neighbor_sampler : NeighborSampler {};
struct hopvec_neighbor_sample {
  NeighborSample own;
  hopvec_topology topology{own.topology};
};
// NOLINTEND(readability-identifier-naming)

hopvec_status hopvec_neighbor_sampler_create(hopvec_context* context,
                                             const hopvec_topology* topology, hopvec_matrix weights,
                                             hopvec_neighbor_sampler** sampler) {
  return create(sampler, [&] {
    const Device device = present(context, "context").device();
    return NeighborSampler(*context, present(topology, "topology"),
                           row_of<const float>(weights, device, "weights"));
  });
}

void hopvec_neighbor_sampler_destroy(hopvec_neighbor_sampler* sampler) {
  delete sampler;
}

hopvec_status hopvec_sample_neighbors(hopvec_context* context,
                                      const hopvec_neighbor_sampler* sampler, const int32_t* seeds,
                                      int64_t seed_count,
                                      const hopvec_neighbor_sample_options* options,
                                      hopvec_neighbor_sample** sample) {
  return create(sample, [&] {
    const Device device = present(context, "context").device();
    const auto given = read(options, "options");
    require(given.hops >= 0, "hops is {}, but must not be negative", given.hops);
    require(given.hops == 0 || given.fanout != nullptr, "fanout is null");
    const NeighborSampleOptions own{std::vector<int>(given.fanout, given.fanout + given.hops),
                                    given.replace != 0,
                                    given.disjoint != 0,
                                    {given.seed, 0, {given.step}}};
    return sample_neighbors(*context, present(sampler, "sampler"), {seeds, seed_count, device},
                            own);
  });
}

hopvec_status hopvec_neighbor_sample_get(const hopvec_neighbor_sample* sample,
                                         hopvec_neighbor_sample_arrays* arrays) {
  return guarded([&] {
    const NeighborSample& own = present(sample, "sample").own;
    write({0, own.nodes.size(), own.edges.size(), own.nodes.data(), own.seeds.data(),
           own.sources.data(), own.targets.data(), own.edges.data(), own.node_counts.data(),
           own.edge_counts.data(), &sample->topology},
          present(arrays, "arrays"), "arrays");
  });
}

void hopvec_neighbor_sample_destroy(hopvec_neighbor_sample* sample) {
  delete sample;
}
