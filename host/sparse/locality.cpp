#include "host/sparse/locality.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "host/runtime/counting_context.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/work_space.hpp"

namespace hopvec {
namespace {

using namespace kernels;

// Of so many entries: how many must be near for a numbering to be local as it is, and how many more
// an order must bring near to repay its scattered writes.
constexpr std::int64_t kSamples = 4096;
constexpr std::int64_t kLocal = kSamples * 3 / 5;
constexpr std::int64_t kLeastGain = kSamples / 5;

}  // namespace

Locality find_locality(Context& context, CsrView csr, NodeId near_rows) {
  if (!may_gain_from_order(csr, near_rows) || only_counts(context)) return {};
  const std::int64_t rows = csr.rows;
  const Device device = context.device();
  const bool on_gpu = device.kind != DeviceKind::Cpu;  // Where waiting and allocating are slow.
  ScratchLayout layout;
  const auto samples = layout.add<Nearness>(kSamples);
  const auto array = [&] { return layout.add<NodeId>(rows); };
  const ScratchLayout::Array<NodeId> arrays[] = {array(), array(), array(), array()};
  const WorkSpace space(backend_of(context), &Backend::staging, layout.bytes(), on_gpu);
  NodeId* labels = arrays[0].in(space.data());
  NodeId* spare = arrays[1].in(space.data());
  NodeId* const ranks = arrays[2].in(space.data());
  NodeId* const order = arrays[3].in(space.data());

  const auto count_near = [&](const NodeId* ranked) {
    const Span<Nearness> found{samples.in(space.data()), kSamples, device};
    run_step(context, SampleNearness{kSamples, csr, near_rows, ranked, found.data});
    const std::vector<Nearness> near = to_host(context, found);
    return std::pair(std::ranges::count(near, true, &Nearness::as_given),
                     std::ranges::count(near, true, &Nearness::as_ranked));
  };
  if (!on_gpu && count_near(nullptr).first + kLeastGain > kSamples) return {Locality::AsGiven};

  for (std::uint32_t round = 0; round < kLabelRounds; ++round) {
    run_step(context, PropagateLabels{rows, csr.offsets, csr.indices, round, labels, spare});
    std::swap(labels, spare);
  }
  const auto words = [](NodeId* nodes) { return reinterpret_cast<std::uint32_t*>(nodes); };
  run_step(context, InvertPermutation{rows, nullptr, ranks});
  run_step(context, SortPairs{rows, static_cast<int>(std::bit_width<std::uint64_t>(rows - 1)),
                              words(labels), words(ranks), words(spare), words(order), on_gpu});
  run_step(context, InvertPermutation{rows, order, ranks});

  const auto [as_given, as_ranked] = count_near(ranks);
  if (as_ranked < as_given + kLeastGain)
    return {as_given < kLocal ? Locality::None : Locality::AsGiven};
  Locality found{Locality::Found, Buffer<NodeId>(context, rows)};
  copy(context, {ranks, rows, device}, found.ranks.view());
  return found;
}

}  // namespace hopvec
