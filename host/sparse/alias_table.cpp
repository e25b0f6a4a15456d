#include "host/sparse/alias_table.hpp"

#include <array>
#include <utility>

#include "host/runtime/access.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {

void fill_alias_tables(Context& context, const kernels::CutRows& cut, const float* weights,
                       const double* totals, kernels::AliasSlot* slots) {
  // A sweep reads only differences of running sums, so the two kinds can share one.
  Buffer<std::uint64_t> gaps(context, 2 * cut.pieces());
  std::uint64_t* light = gaps.data();
  std::uint64_t* heavy = light + cut.pieces();
  run_step(context, kernels::SumGaps{cut, weights, totals, light, heavy});
  accumulate_in_place(context, gaps.view());
  run_step(context, kernels::FillSlots{cut, weights, totals, light, heavy, slots});
}

NodeDistribution make_distribution(Context& context, Span<const float> weights) {
  const Buffer<std::int64_t> offsets(context, std::array<std::int64_t, 2>{0, weights.size});
  const kernels::CutRows one_row{1, weights.size, offsets.data()};
  Buffer<kernels::AliasSlot> slots(context, weights.size);
  fill_alias_tables(context, one_row, weights.data,
                    row_totals(context, one_row, weights.data).data(), slots.data());
  // Any context on the device may use the distribution.
  context.synchronize();
  return Access::wrap<NodeDistribution>({std::move(slots)});
}

}  // namespace hopvec
