#include "kernels/common/sample.hpp"

#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/blocks.hpp"

namespace hopvec::kernels {

void CpuBackend::draw_nodes(const DrawNodesArgs& args) {
  constexpr std::int64_t kCostOfDraw = 16;
  Blocks(args.out.size, kCostOfDraw).for_each(threads_, [&](Block draws) {
    for (std::int64_t i = draws.first; i < draws.last; ++i) args.out.data[i] = drawn_node(args, i);
  });
}

}  // namespace hopvec::kernels
