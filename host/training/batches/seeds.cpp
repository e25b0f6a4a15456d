#include "host/training/batches/seeds.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "host/ops/dense.hpp"
#include "host/training/links/link_seeds.hpp"
#include "host/training/method_rules.hpp"
#include "kernels/common/random.hpp"

namespace hopvec {
namespace {

/// A step takes all the training rows of one graph.
class AllLabelled final : public Seeds {
 public:
  AllLabelled(const Job& job, std::span<const PlacedLabels> labels) : job_(job), labels_(labels) {
    graphs = per_epoch = std::ranges::count_if(
        labels, [](const PlacedLabels& graph) { return graph.rows[kTrain].size() > 0; });
  }

  std::int64_t draw(std::int64_t number) override {
    return labels_[number % graphs].rows[kTrain].size();
  }

  Batch batch(std::size_t graph, Span<const NodeId> /*rows*/,
              MatrixView<const float> /*on_device*/) override {
    const Span<const NodeId> all = labels_[graph].rows[kTrain].view();
    const Share own = job_.share_of(all.size);
    return {.labelled = own.of(all),
            .labels = labels_[graph].words.view(),
            .weight = static_cast<float>(own.count) / static_cast<float>(all.size),
            .graph = graph};
  }

 private:
  const Job& job_;
  std::span<const PlacedLabels> labels_;
};

/// Each epoch deals the training nodes anew. Their values are their labels.
class SomeLabelled final : public Seeds {
 public:
  SomeLabelled(const TrainingSetup& setup, Context& home, const PlacedLabels& labels)
      : home_(home),
        words_(labels.words.view()),
        deal_(setup, home, labels.rows[kTrain].view(), setup.method.sampling.batch_size, true,
              kNoNode) {
    per_epoch = deal_.batches;
    nodes = Buffer<NodeId>(home, deal_.room);
    values = Matrix<>(home, deal_.room, words_.cols);
  }

  std::int64_t draw(std::int64_t number) override {
    const std::int64_t count = deal_.take(number, nodes.view());
    gather_rows(home_, words_, nodes.view(), values.view());
    return count;
  }

  Batch batch(std::size_t /*graph*/, Span<const NodeId> rows,
              MatrixView<const float> on_device) override {
    return {{}, rows, on_device, static_cast<float>(deal_.room) / static_cast<float>(deal_.size)};
  }

 private:
  Context home_;
  MatrixView<const float> words_;
  Deal deal_;
};

}  // namespace

Deal::Deal(const TrainingSetup& setup, Context home, Span<const NodeId> items, std::int64_t most,
           bool anew, NodeId padding)
    : batches(1 + (items.size - 1) / most),
      size(kernels::ceil_div(items.size, batches)),
      room(kernels::ceil_div(size, is_sampled(setup.method) ? setup.job.ranks() : 1)),
      home_(std::move(home)),
      job_(setup.job),
      seed_(setup.options.seed),
      shared_(is_sampled(setup.method)),
      anew_(anew),
      items_(items),
      order_(home_, anew ? items.size : 0),
      padding_(home_, std::vector(room, padding)) {}

std::int64_t Deal::take(std::int64_t number, Span<NodeId> out) {
  const std::int64_t epoch = number / batches;
  if (anew_ && std::exchange(dealt_epoch_, epoch) != epoch) {
    shuffle(
        home_, items_,
        kernels::philox_key(seed_, kernels::Purpose::Shuffle, static_cast<std::uint32_t>(epoch)),
        order_.view());
  }
  const Span<const NodeId> order = anew_ ? Span<const NodeId>(order_.view()) : items_;
  const std::int64_t first = number % batches * size;
  const std::int64_t count = std::min(size, items_.size - first);
  const Share own = shared_ ? job_.share_of(count) : Share{0, count};
  if (own.count < room) copy(home_, padding_.view(), out);
  copy(home_, order.subspan(first + own.first, own.count), out.subspan(0, own.count));
  return count;
}

std::unique_ptr<Seeds> make_seeds(const TrainingSetup& setup, Context& home,
                                  std::span<const PlacedLabels> labels) {
  if (setup.links != nullptr) return make_link_seeds(setup, home);
  if (setup.method.decoder == Decoder::Unary) return std::make_unique<Seeds>();
  if (setup.method.decoder != Decoder::Classifier) return make_pair_seeds(setup, home);
  if (is_sampled(setup.method)) return std::make_unique<SomeLabelled>(setup, home, labels.front());
  return std::make_unique<AllLabelled>(setup.job, labels);
}

}  // namespace hopvec
