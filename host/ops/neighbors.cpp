#include "hopvec/ops/neighbors.hpp"

#include <bit>
#include <limits>

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/aggregation_plan.hpp"
#include "host/sparse/device_array.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/work_space.hpp"

namespace hopvec {

struct NeighborSampler::Data {
  Topology topology;
  Buffer<std::uint64_t> running = {};
};

namespace {

using namespace kernels;

/// What `step`, which is given a place to note it, finds first.
template <typename MakeStep>
FirstPlace first_fault(Context& context, const MakeStep& step) {
  Buffer<FirstPlace> found(context, 1);
  zero(context, found.view());
  run_step(context, step(found.data()));
  return value_at<FirstPlace>(context, found.view(), 0);
}

template <typename T>
void lengthen(Context& context, Buffer<T>& array, std::int64_t more) {
  Buffer<T> longer(context, array.size() + more);
  copy(context, array.view(), longer.view().subspan(0, array.size()));
  array = std::move(longer);
}

/// A sample while its hops are drawn.
class Growth {
 public:
  Growth(Context& context, const NeighborSampler::Data& sampler, Buffer<NodeId> seeds,
         const NeighborSampleOptions& options)
      : context_(context),
        sampler_(sampler),
        options_(options),
        sample_{std::move(seeds), {}, {}, {}, {}, {}, {}, sampler.topology} {
    sample_.node_counts = {sample_.nodes.size()};
    if (!options.disjoint) return;
    sample_.seeds = Buffer<NodeId>(context, sample_.nodes.size());
    run_step(context, InvertPermutation{sample_.seeds.size(), nullptr, sample_.seeds.data()});
  }

  void add_hop(int fanout) {
    const std::int64_t count = draw(fanout);
    sample_.edge_counts.push_back(count);
    sample_.node_counts.push_back(count == 0 ? 0 : number_nodes(count));
  }

  NeighborSample finish() && {
    const std::int64_t nodes = sample_.nodes.size();
    Buffer<std::int64_t> offsets(context_, nodes + 1);
    run_step(context_, FindOffsets{nodes + 1, sample_.targets.view(), offsets.data()});
    sample_.topology = Topology::from_csr(context_, nodes, std::as_const(offsets).view(),
                                          std::as_const(sample_.sources).view(), {.trusted = true});
    return std::move(sample_);
  }

 private:
  DrawnEdges latest(std::int64_t count) {
    const std::int64_t first = sample_.edges.size() - count;
    return {sample_.sources.data() + first, sample_.targets.data() + first,
            sample_.edges.data() + first};
  }

  /// Appends the edges, and says how many.
  std::int64_t draw(int fanout) {
    const std::int64_t items = sample_.node_counts.back();
    const std::int64_t first = sample_.nodes.size() - items;
    const RandomKey& key = options_.key;
    const Frontier frontier{data_of(sampler_.topology).matrix.entries(),
                            sampler_.running.data(),
                            sample_.nodes.data() + first,
                            first,
                            fanout,
                            options_.replace,
                            philox_key(key.seed, Purpose::SampleNeighbors, key.stream),
                            key.step};
    Buffer<std::uint64_t> ends(context_, items + 1);
    zero(context_, ends.view().subspan(0, 1));
    run_step(context_, CountDraws{items, frontier, ends.data() + 1});
    accumulate_in_place(context_, ends.view());
    const auto count =
        static_cast<std::int64_t>(value_at<std::uint64_t>(context_, ends.view(), items));
    require(count <= std::numeric_limits<NodeId>::max() - sample_.edges.size() -
                         sample_.node_counts.front(),
            "sample_neighbors: this batch has over 2^31 - 1 seeds and edges");
    if (count == 0) return 0;
    lengthen(context_, sample_.sources, count);
    lengthen(context_, sample_.targets, count);
    lengthen(context_, sample_.edges, count);
    const auto* offsets = reinterpret_cast<const std::int64_t*>(ends.data());
    run_step(context_, ChooseDraws{items, frontier, offsets, latest(count).sources});
    for_each_entry(context_, {items, count, offsets},
                   LookUpDraws{frontier, offsets, latest(count)});
    return count;
  }

  /// Appends the nodes that the latest `draws` met first, and says how many.
  std::int64_t number_nodes(std::int64_t draws) {
    const std::int64_t known = sample_.nodes.size();
    const std::int64_t items = known + draws;
    ScratchLayout layout;
    const auto keys = layout.add<std::uint32_t>(items);
    const auto places = layout.add<std::uint32_t>(items);
    const auto sorted_keys = layout.add<std::uint32_t>(items);
    const auto sorted_places = layout.add<std::uint32_t>(items);
    const auto firsts = layout.add<std::uint64_t>(draws);
    const WorkSpace work(backend_of(context_), &Backend::staging, layout.bytes(), true);
    std::byte* const memory = work.data();
    const auto meetings = [&] {
      return Meetings{known,
                      sample_.nodes.data(),
                      sample_.seeds.data(),
                      latest(draws),
                      sorted_keys.in(memory),
                      sorted_places.in(memory),
                      firsts.in(memory)};
    };
    const auto sort = [&](bool by_seed, std::uint64_t largest_key) {
      run_step(context_,
               ListMeetings{items, meetings(), by_seed, keys.in(memory), places.in(memory)});
      run_step(context_, SortPairs{items, static_cast<int>(std::bit_width(largest_key)),
                                   keys.in(memory), places.in(memory), sorted_keys.in(memory),
                                   sorted_places.in(memory), true});
    };
    if (options_.disjoint) sort(true, sample_.node_counts.front());
    sort(false, sampler_.topology.rows());
    run_step(context_, MarkFirstMeetings{items, meetings()});
    const Span<std::uint64_t> running{firsts.in(memory), draws, context_.device()};
    accumulate_in_place(context_, running);
    const auto added =
        static_cast<std::int64_t>(value_at<std::uint64_t>(context_, running, draws - 1));
    lengthen(context_, sample_.nodes, added);
    if (options_.disjoint) lengthen(context_, sample_.seeds, added);
    run_step(context_, NumberMeetings{items, meetings()});
    return added;
  }

  Context& context_;
  const NeighborSampler::Data& sampler_;
  const NeighborSampleOptions& options_;
  NeighborSample sample_;
};

}  // namespace

NeighborSampler::NeighborSampler(Context& context, Topology topology, Span<const float> weights) {
  const OpCall call(context, "NeighborSampler");
  const Topology::Data& graph = data_of(topology);
  call.on_device("the topology", graph.matrix.view().csr.device);
  call.require(topology.rows() == topology.cols(),
               "it needs a square topology, but this one is {} x {}", topology.rows(),
               topology.cols());
  call.require(graph.options.self_loops == SelfLoops::AsGiven,
               "the topology adds self-loops, so its entries are not the edges given");
  call.require(weights.empty() || weights.size == graph.edges, "there are {} edges but {} weights",
               graph.edges, weights.size);
  const auto sampler = std::make_shared<Data>(Data{std::move(topology)});
  data_ = sampler;
  if (weights.empty()) return;

  call.require(weights.data != nullptr, "weights is null");
  const DeviceArray<float> own(context, weights);
  const FirstPlace bad = first_fault(context, [&](FirstPlace* found) {
    return CheckValues{weights.size, own.data(), 0, true, found};
  });
  if (bad.found()) {
    fail("NeighborSampler: edge {} has the weight {}; it must be finite and not negative",
         bad.place(), value_at(context, own.view(), bad.place()));
  }
  const Entries entries = graph.matrix.entries();
  Buffer<double> totals(context, entries.cut.pieces());
  sum_values(context, entries, {own.data(), weights.size}, totals.data());
  sampler->running = Buffer<std::uint64_t>(context, weights.size);
  for_each_entry(context, entries.cut,
                 WeighNeighbors{entries, own.data(), totals.data(), sampler->running.data()});
  accumulate_in_place(context, sampler->running.view());
}

NeighborSample sample_neighbors(Context& context, const NeighborSampler& sampler,
                                Span<const NodeId> seeds, const NeighborSampleOptions& options) {
  const OpCall call(context, "sample_neighbors");
  const Topology& graph = data_of(sampler).topology;
  call.on_device("the sampler", data_of(graph).matrix.view().csr.device);
  call.step(options.key.step);
  call.require(in_range(seeds.size, std::numeric_limits<NodeId>::max()),
               "there must be from 0 to 2^31 - 2 seeds, not {}", seeds.size);
  call.require(seeds.empty() || seeds.data != nullptr, "seeds is null");
  for (const int count : options.fanout) {
    call.require(count >= kAllNeighbors, "a fan-out must be a count, or -1 for all, not {}", count);
  }
  Buffer<NodeId> nodes(context, seeds.size);
  copy(context, seeds, nodes.view());
  const FirstPlace bad = first_fault(context, [&](FirstPlace* found) {
    return CheckSeeds{nodes.size(), nodes.data(), graph.rows(), found};
  });
  if (bad.found()) {
    fail("sample_neighbors: seed {} is {}, but the graph has {} nodes", bad.place(),
         value_at<NodeId>(context, nodes.view(), bad.place()), graph.rows());
  }
  Growth growth(context, data_of(sampler), std::move(nodes), options);
  for (const int count : options.fanout) growth.add_hop(count);
  return std::move(growth).finish();
}

}  // namespace hopvec
