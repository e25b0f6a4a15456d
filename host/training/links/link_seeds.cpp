#include "host/training/links/link_seeds.hpp"

#include "host/model/parameters.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

class LinkSeeds final : public Seeds {
 public:
  LinkSeeds(const TrainingSetup& setup, Context& home)
      : home_(home),
        job_(setup.job),
        key_(kernels::philox_key(setup.options.seed, kernels::Purpose::Links)),
        layout_(setup.links->layout),
        per_pass_(setup.links->per_pass),
        first_candidate_(setup.links->first_candidate()),
        candidates_(setup.links->space.nodes - first_candidate_),
        weights_(home, setup.links->weights) {
    const auto column = [&](NodeId Link::*part, NodeId first_row) {
      std::vector<NodeId> rows;
      rows.reserve(setup.links->links.size());
      for (const Link& link : setup.links->links) rows.push_back(first_row + link.*part);
      return Buffer<NodeId>(home, rows);
    };
    heads_ = column(&Link::head, 0);
    tails_ = column(&Link::tail, 0);
    if (layout_.typed) relations_ = column(&Link::relation, setup.links->space.nodes);
    per_epoch = setup.links->per_epoch;
    nodes = Buffer<NodeId>(home, layout_.rows());
    values = Matrix<>(home, layout_.links, 1);
  }

  std::int64_t draw(std::int64_t number) override {
    const auto count = static_cast<std::uint32_t>(heads_.size());
    run_step(home_,
             kernels::ListLinks{layout_.links + layout_.negatives,
                                layout_,
                                heads_.view(),
                                tails_.data(),
                                relations_.data(),
                                weights_.size() > 0 ? weights_.data() : nullptr,
                                {count, kernels::philox(key_, number / per_pass_, 0)},
                                (number % per_pass_ * job_.ranks() + job_.rank()) * layout_.links,
                                {candidates_, kernels::philox(key_, number, 1)},
                                first_candidate_,
                                layout_.typed && layout_.negatives == candidates_,
                                nodes.data(),
                                values.view().data});
    return layout_.links * job_.ranks();
  }

  Batch batch(std::size_t /*graph*/, Span<const NodeId> rows,
              MatrixView<const float> on_device) override {
    return {.pairs = {.values = {on_device.data, on_device.rows, on_device.device}}, .links = rows};
  }

 private:
  Context home_;
  const Job& job_;
  std::uint64_t key_;
  kernels::LinkLayout layout_;
  std::int64_t per_pass_;
  NodeId first_candidate_;
  std::uint32_t candidates_;
  Buffer<NodeId> heads_;
  Buffer<NodeId> tails_;
  Buffer<NodeId> relations_;  ///< As rows of the table.
  Buffer<float> weights_;
};

}  // namespace

std::unique_ptr<Seeds> make_link_seeds(const TrainingSetup& setup, Context& home) {
  return std::make_unique<LinkSeeds>(setup, home);
}

}  // namespace hopvec
