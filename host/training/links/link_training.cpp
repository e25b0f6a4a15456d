// Steers the descent that ranks edges: which links each step takes, at what rates, and for how
// long.
#include <optional>
#include <utility>

#include "host/training/links/course.hpp"
#include "host/training/links/training_links.hpp"

namespace hopvec {
namespace {

class LinkTraining final : public Training {
 public:
  explicit LinkTraining(const TrainingSetup& setup)
      : context_(setup.context),
        method_(setup.method),
        data_{.features = setup.data.features},
        setup_{context_,       method_,         data_,    {setup.options.seed},
               setup.streamed, setup.decisions, setup.job},
        links_(setup),
        course_(method_, links_.held_out()) {
    // With every link, so that what it counts of them does not depend on where a run resumes.
    const LinkStretch all = links_.stretch({});
    descent_ = make_descent(setup_for(all, {}));
    if (links_.held_out() > 0) best_ = Matrix<>(context_, descent_->parameters());
  }

  [[nodiscard]] std::int64_t steps_per_epoch() const override { return links_.shape().per_epoch; }
  [[nodiscard]] Metadata layout() const override { return descent_->layout(); }

  void step(std::int64_t number) override {
    turn_to(links_.part_at(number, course_.is_ending()));
    const auto rates = course_.rates(static_cast<int>(number / steps_per_epoch()) + 1);
    if (std::exchange(rates_, rates) != rates) descent_->set_rates(rates.first, rates.second);
    descent_->step(number);
  }

  double end_epoch(int epoch) override {
    const double loss = descent_->end_epoch(epoch);
    const double score = course_.is_ending() ? 0 : validate();
    const Course::Verdict verdict = course_.end_epoch(epoch, score);
    if (verdict.keeps) copy(context_, descent_->parameters(), best_.view());
    if (verdict.returns) copy(context_, best_.view(), descent_->parameters());
    return loss;
  }
  [[nodiscard]] bool has_converged() const override { return course_.has_ended(); }
  void complete(TrainingReport& report) override { course_.complete(report); }

  TrainingState state() override {
    TrainingState state = descent_->state();
    add_prefixed(state, "course.", course_.state());
    if (links_.held_out() > 0) state.emplace("best.parameters", best_.view());
    return state;
  }

  HostMatrix<> embeddings() override {
    turn_to({});
    HostMatrix<> table = descent_->embeddings();
    table.values.resize((table.rows = links_.shape().space.nodes) * table.cols);
    return table;
  }
  HostMatrix<> relations() override { return to_host(context_, relation_rows()); }
  std::optional<Model::Data> model() override { return descent_->model(); }

 private:
  TrainingSetup setup_for(const LinkStretch& stretch, const TrainingLinks::Part& part) {
    data_.graph = links_.graph(part);
    TrainingSetup setup = setup_;
    setup.links = &stretch;
    return setup;
  }

  void turn_to(const TrainingLinks::Part& part) {
    if (part_ == part) return;
    part_.reset();
    descent_->rebatch(setup_for(links_.stretch(part), part));
    part_ = part;
  }

  MatrixView<const float> relation_rows() {
    const LinkStretch& shape = links_.shape();
    if (shape.relations == 0) return {};
    return descent_->parameters().row_block(shape.space.nodes, shape.relations);
  }

  double validate() {
    turn_to({.with_held_out = false});
    HostMatrix<> streamed;
    MatrixView<const float> nodes = descent_->last_view();
    if (nodes.empty()) nodes = (streamed = descent_->embeddings()).view();
    const LinkSpace& space = links_.shape().space;
    // Streamed features leave the device no room for the vectors.
    Context there = nodes.device == context_.device() && !setup_.streamed ? context_ : Context();
    return setup_.job.of_first(links_.validate(
        {there, space, method_.decoder, nodes.row_block(0, space.nodes), relation_rows()}));
  }

  Context context_;
  Method method_;
  Dataset data_;
  TrainingSetup setup_;
  TrainingLinks links_;
  Course course_;
  std::unique_ptr<SteeredTraining> descent_;
  Matrix<> best_;
  std::optional<TrainingLinks::Part> part_ = TrainingLinks::Part{};
  std::pair<float, float> rates_;
};

}  // namespace

std::unique_ptr<Training> make_link_training(const TrainingSetup& setup) {
  return std::make_unique<LinkTraining>(setup);
}

}  // namespace hopvec
