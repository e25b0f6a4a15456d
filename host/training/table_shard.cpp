#include "host/training/table_shard.hpp"

#include <utility>

#include "host/runtime/job.hpp"

namespace hopvec {

TableShard::TableShard(Context& context, const PartitionPlan& plan, int dimensions)
    : context_(context),
      resident_(context, plan.rows, dimensions),
      gradient_(context, plan.rows, dimensions),
      optimizer_(context, plan.rows, dimensions, {.rule = UpdateRule::Sgd, .learning_rate = 1}),
      parts_(HostMatrix<>::zeros(plan.parts > 1 ? plan.parts * plan.rows : 0, dimensions)) {
  zero(context_, resident());
  zero(context_, gradient());
}

std::int64_t TableShard::bytes() const {
  return (resident_.rows() + parts_.rows) * resident_.cols() * std::int64_t{sizeof(float)};
}

MatrixView<float> TableShard::home(int part) {
  if (parts_.rows == 0) return resident();
  return parts_.view().row_block(part * resident_.rows(), resident_.rows());
}

void TableShard::load(int part) {
  if (parts_.rows > 0) copy(context_, home(part), resident());
}

void TableShard::store(int part) {
  if (parts_.rows > 0) copy(context_, resident(), home(part));
}

void TableShard::descend(Span<const NodeId> rows) {
  optimizer_.update_rows(context_, resident(), gradient(), rows, {updates_++});
}

void TableShard::pass_on() {
  if (job().ranks() == 1) return;
  if (parts_.rows > 0) return job().pass_on(context_, parts_.view(), parts_.view());
  job().pass_on(context_, resident(), gradient());
  std::swap(resident_, gradient_);
  zero(context_, gradient());
}

HostMatrix<> TableShard::copy_of(int part) {
  return to_host(context_, home(part));
}

}  // namespace hopvec
