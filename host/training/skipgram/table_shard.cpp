#include "host/training/skipgram/table_shard.hpp"

#include <utility>

#include "host/runtime/copy_aside.hpp"

namespace hopvec {

TableShard::TableShard(Context& context, const PartitionPlan& plan, int dimensions, bool turns)
    : context_(context),
      resident_(context, plan.rows, dimensions),
      gradient_(context, plan.rows, dimensions),
      spare_(context, turns && plan.parts > 1 ? plan.rows : 0, dimensions),
      optimizer_(context, plan.rows, dimensions, {.rule = UpdateRule::Sgd, .learning_rate = 1}),
      parts_(HostMatrix<>::zeros(plan.parts > 1 ? plan.parts * plan.rows : 0, dimensions)) {
  zero(context_, resident());
  zero(context_, gradient());
}

std::int64_t TableShard::bytes() const {
  return (resident_.rows() + spare_.rows() + parts_.rows) * resident_.cols() *
         std::int64_t{sizeof(float)};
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

void TableShard::turn_to(int part) {
  if (parts_.rows == 0) return;
  context_.synchronize();  // The resident part is about to be read from outside the queue.
  if (exchange_.arriving != part) {
    end_turns();
    exchange_.arriving = part;
  }
  move_aside(1);
  std::swap(resident_, spare_);
  const auto parts = static_cast<int>(parts_.rows / resident_.rows());
  exchange_ = {std::exchange(turn_, part), (part + 1) % parts};
}

void TableShard::move_aside(double share) {
  const auto end = static_cast<std::int64_t>(share * static_cast<double>(spare_.rows()));
  if (end <= exchange_.moved) return;
  const std::int64_t first = std::exchange(exchange_.moved, end);
  const auto slice = [&](MatrixView<float> rows) { return rows.row_block(first, end - first); };
  const MatrixView<float> spare = slice(spare_.view());
  if (exchange_.leaving) copy_aside(context_, spare, slice(home(*exchange_.leaving)));
  if (exchange_.arriving) copy_aside(context_, slice(home(*exchange_.arriving)), spare);
}

void TableShard::end_turns() {
  exchange_.arriving.reset();
  move_aside(1);
  exchange_ = {};
  if (turn_) store(*turn_);
  turn_.reset();
}

void TableShard::descend(Span<const NodeId> rows) {
  optimizer_.update_rows(context_, resident(), gradient(), rows, {updates_++});
}

void TableShard::pass_on(Job& job) {
  if (job.ranks() == 1) return;
  end_turns();
  if (parts_.rows > 0) return job.pass_on(context_, parts_.view(), parts_.view());
  job.pass_on(context_, resident(), gradient());
  std::swap(resident_, gradient_);
  zero(context_, gradient());
}

}  // namespace hopvec
