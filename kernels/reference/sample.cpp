#include "kernels/common/sample.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::draw_nodes(const DrawNodesArgs& args) {
  for (std::int64_t i = 0; i < args.out.size; ++i) args.out.data[i] = drawn_node(args, i);
}

}  // namespace hopvec::kernels
