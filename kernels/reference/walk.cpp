#include "kernels/common/walk.hpp"

#include "kernels/common/biased_walk.hpp"
#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

template <typename Walker>
void walk_one_by_one(const WalkArgs& args) {
  for (std::int64_t walk = 0; walk < args.walks.rows; ++walk) {
    Walker walker(start_row(args, walk));
    walk_columns(args, walk, walker, 0, args.walks.cols, args.walks.row(walk));
  }
}

}  // namespace

void ReferenceBackend::random_walks(const WalkArgs& args) {
  if (args.graph.second_order) {
    walk_one_by_one<BiasedWalker>(args);
  } else {
    walk_one_by_one<PlainWalker>(args);
  }
}

void ReferenceBackend::window_pairs(const WindowPairsArgs& args) {
  for (std::int64_t walk = 0; walk < args.walks.rows; ++walk) write_window_pairs(args, walk);
}

}  // namespace hopvec::kernels
