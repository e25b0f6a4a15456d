#include "host/training/skipgram/table_shard.hpp"

#include <utility>

#include "host/runtime/copy_aside.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec {
namespace {

/// Every `count`-th row of a block, from its row `first`.
template <typename T>
MatrixView<T> interleaved(MatrixView<T> block, std::int64_t first, std::int64_t rows, int count) {
  return {block.row(first), rows, block.cols, block.stride * count};
}

}  // namespace

TableShard::TableShard(const TrainingSetup& setup, const PartitionPlan& plan, Role role)
    : context_(setup.context), job_(setup.job), plan_(plan), passes_(plan.parts) {
  const int dimensions = dimensions_of(setup.method);
  Context home = moves() ? Context() : context_;
  for (int part = 0; part < plan.parts; ++part) {
    zero(home, parts_.emplace_back(home, plan.rows, dimensions).view());
  }
  if (moves()) resident_ = {context_, plan.rows, dimensions};
  if (role == Embeddings && moves()) spare_ = {context_, plan.rows, dimensions};
  if (role == Contexts && plan.ranks > 1) spare_ = {home, plan.rows, dimensions};
}

MatrixView<float> TableShard::resident() {
  return moves() ? resident_.view() : parts_[loaded_.value()].view();
}

int TableShard::partition(int part) const {
  return plan_.partition((job_.rank() + passes_[part]) % plan_.ranks, part);
}

int TableShard::holder_of(int partition) const {
  return (partition + plan_.ranks - passes_[partition / plan_.ranks]) % plan_.ranks;
}

std::int64_t TableShard::bytes() const {
  return (plan_.parts * plan_.rows + resident_.rows() + spare_.rows()) * parts_.front().cols() *
         std::int64_t{sizeof(float)};
}

void TableShard::load(int part) {
  loaded_ = part;
  if (moves()) copy(context_, parts_[part].view(), resident());
}

void TableShard::store() {
  if (!moves() || !loaded_) return;
  turn_.arriving.reset();
  move_aside(1);
  turn_ = {};
  copy(context_, resident(), parts_[*loaded_].view());
}

void TableShard::turn_to(int part) {
  if (!moves() || loaded_ == part) {
    loaded_ = part;
    return;
  }
  context_.synchronize();  // The resident part is about to be read from outside the queue.
  if (turn_.arriving != part) {
    turn_.arriving.reset();
    move_aside(1);
    turn_ = {.arriving = part};
  }
  move_aside(1);
  std::swap(resident_, spare_);
  turn_ = {std::exchange(loaded_, part), (part + 1) % plan_.parts};
}

void TableShard::move_aside(double share) {
  const auto end = static_cast<std::int64_t>(share * static_cast<double>(plan_.rows));
  if (end <= turn_.moved || !(turn_.leaving || turn_.arriving)) return;
  const Share rows{turn_.moved, end - std::exchange(turn_.moved, end)};
  const MatrixView<float> spare = rows.of(spare_.view());
  if (turn_.leaving) copy_aside(context_, spare, rows.of(parts_[*turn_.leaving].view()));
  if (turn_.arriving) copy_aside(context_, rows.of(parts_[*turn_.arriving].view()), spare);
}

void TableShard::pass_on(int part) {
  loaded_.reset();
  if (plan_.ranks == 1) return;
  Exchange exchange;
  exchange.send((job_.rank() + plan_.ranks - 1) % plan_.ranks, parts_[part].view());
  exchange.receive((job_.rank() + 1) % plan_.ranks, spare_.view());
  job_.start(context_, exchange);
  std::swap(parts_[part], spare_);
  set_passes(part, passes_[part] + 1);
}

SpreadTable TableShard::spread() {
  return {std::bind_front(&TableShard::gather_on_first, this),
          std::bind_front(&TableShard::keep_own_rows, this)};
}

Share TableShard::rows_in(int partition, std::int64_t first_node, std::int64_t nodes) const {
  const auto before = [&](std::int64_t node) {
    return (node + plan_.count() - 1 - partition) / plan_.count();
  };
  return {before(first_node), before(first_node + nodes) - before(first_node)};
}

void TableShard::gather_on_first(std::int64_t first, MatrixView<float> block) {
  Context host;
  packed_.resize(block.rows * block.cols);
  const MatrixView<float> packed{packed_.data(), block.rows, block.cols, block.cols};
  std::vector<MatrixView<float>> pieces;
  Exchange exchange;
  std::int64_t filled = 0;
  for (int number = 0; number < plan_.count(); ++number) {
    const Share rows = rows_in(number, first, block.rows);
    const MatrixView<float> piece = pieces.emplace_back(packed.row_block(filled, rows.count));
    filled += rows.count;
    const int holder = holder_of(number);
    if (holder == job_.rank()) copy(context_, rows.of(parts_[number / plan_.ranks].view()), piece);
    if (holder > 0 && holder == job_.rank()) exchange.send(0, piece);
    if (holder > 0 && job_.rank() == 0) exchange.receive(holder, piece);
  }
  job_.start(host, exchange);
  job_.wait();
  for (int number = 0; job_.rank() == 0 && number < plan_.count(); ++number) {
    const Share rows = rows_in(number, first, block.rows);
    if (rows.count == 0) continue;
    copy(
        host, pieces[number],
        interleaved(block, rows.first * plan_.count() + number - first, rows.count, plan_.count()));
  }
}

void TableShard::keep_own_rows(std::int64_t first, MatrixView<const float> block) {
  loaded_.reset();
  for (int part = 0; part < plan_.parts; ++part) {
    const int number = partition(part);
    const Share rows = rows_in(number, first, block.rows);
    if (rows.count == 0) continue;
    copy(context_,
         interleaved(block, rows.first * plan_.count() + number - first, rows.count, plan_.count()),
         rows.of(parts_[part].view()));
  }
}

}  // namespace hopvec
