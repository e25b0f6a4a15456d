#include "kernels/common/sample_neighbors.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::sample_neighbors(const SampleNeighborsArgs& args) {
  for (std::int64_t row = 0; row < args.nodes.size; ++row) sample_row(args, row);
}

}  // namespace hopvec::kernels
