// LINE's two orders: two trainings that share nothing and take their steps together.
#include <array>
#include <utility>
#include <vector>

#include "host/model/tables.hpp"
#include "host/training/training.hpp"

namespace hopvec {
namespace {

class HalvedTraining final : public Training {
 public:
  explicit HalvedTraining(const TrainingSetup& setup)
      : context_(setup.context), encoder_(std::get<LookupEncoder>(setup.method.encoder)) {
    std::vector<Method> methods(2, setup.method);
    for (int half = 0; half < 2; ++half) {
      methods[half].encoder = LookupEncoder{(encoder_.dimensions + half) / 2, half == 1};
      TrainerOptions options = setup.options;
      if (half == 1) options.seed = ~options.seed;
      halves_.at(half) = make_training(
          {setup.context, methods[half], setup.data, options, false, setup.decisions, setup.job});
    }
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override {
    return halves_[0]->steps_per_epoch();
  }

  // The second half may cut an epoch into another number of steps, and keeps pace with the first.
  void step(std::int64_t number) override {
    halves_[0]->step(number);
    const std::int64_t steps = steps_per_epoch();
    const std::int64_t others = halves_[1]->steps_per_epoch();
    const std::int64_t due = number / steps * others + (number % steps + 1) * others / steps;
    while (second_steps_ < due) halves_[1]->step(second_steps_++);
  }

  double end_epoch(int epoch) override {
    return halves_[0]->end_epoch(epoch) + halves_[1]->end_epoch(epoch);
  }

  TrainingState state() override {
    TrainingState state{{"second_half.steps_done", &second_steps_}};
    add_prefixed(state, "first_half.", halves_[0]->state());
    add_prefixed(state, "second_half.", halves_[1]->state());
    return state;
  }

  void start_from(const StartingRows& rows) override {
    const int first = encoder_.dimensions / 2;
    halves_[0]->start_from(rows.columns(0, first));
    halves_[1]->start_from(rows.columns(first, encoder_.dimensions - first));
  }

  HostMatrix<> embeddings() override {
    std::vector<HostMatrix<>> parts;
    parts.reserve(halves_.size());
    for (const auto& half : halves_) parts.push_back(half->embeddings());
    return join_parts(context_, std::move(parts), encoder_.dimensions, encoder_.normalize);
  }

 private:
  Context context_;
  LookupEncoder encoder_;
  std::array<std::unique_ptr<Training>, 2> halves_;
  std::int64_t second_steps_ = 0;
};

}  // namespace

std::unique_ptr<Training> make_halved_training(const TrainingSetup& setup) {
  return std::make_unique<HalvedTraining>(setup);
}

}  // namespace hopvec
