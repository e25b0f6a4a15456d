#include "host/jobs/training.hpp"

#include <fmt/core.h>

#include "host/jobs/checkpoint_flags.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/training/batches/enough_walks.hpp"
#include "host/training/final_table.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec::jobs {
namespace {

/// Every process must call it.
void report_ranks(Report& report) {
  if (report.job().ranks() == 1) return;
  std::vector<Report::Record>& records = report.add_list("ranks");
  for (const RankFigures& figures : report.job().gather(report.job().figures())) {
    records.push_back({{"rank", std::ssize(records)},
                       {"peak_table_bytes", figures.peak_table_bytes},
                       {"pairs_trained", figures.pairs_trained},
                       {"bytes_exchanged", figures.bytes_exchanged}});
  }
}

void report_tuning(const std::vector<TunedGather>& tuned, Report& report) {
  if (tuned.empty()) return;
  std::vector<Report::Record>& records = report.add_list("tuned");
  for (const TunedGather& gather : tuned) {
    records.push_back({{"width", gather.width},
                       {"bf16", gather.bf16},
                       {"backward", gather.backward},
                       {"choice", gather.choice},
                       {"speedup", gather.speedup}});
  }
}

}  // namespace

Trained train_method(Context& context, const MethodEntry& entry, const Method& method,
                     const Dataset& data, const TrainerOptions& options, Report& report,
                     const std::function<void()>& planned) {
  report.begin("train");
  report.begin("plan");
  Trainer trainer = TrainerAccess::start(context, method, data, options, report.job());
  context.synchronize();
  report.end();
  if (reads_features(method.encoder)) report_scaling(trainer.model(), report);
  if (planned) planned();
  if (!entry.warning.empty()) frontend().warn(entry.warning);
  TrainingReport result = fit_saving(trainer, entry.name, options.checkpoint, report);
  report_ranks(report);
  report_tuning(result.tuned, report);
  report.add_detail("method", entry.name);
  report.add_detail("settings", joined(settings_of(entry, method), " "));
  report.add_detail("epochs", result.epochs);
  report.add_detail("loss", result.loss);
  if (result.temperature) report.add_detail("temperature", *result.temperature);
  if (result.validation_score) {
    say(fmt::format("the held-out edges were ranked best after epoch {}; stopped after epoch {}",
                    result.best_epoch.value_or(0), result.epochs));
    report.add_detail("best_epoch", result.best_epoch.value_or(0));
    report.add_detail("validation_score", *result.validation_score);
  }
  if (result.converged) report.add_detail("converged", *result.converged);
  if (!result.converged.value_or(true)) {
    frontend().warn("the solver stopped short of its tolerance, so the vectors are approximate");
  }
  report.end();
  return {std::move(trainer), std::move(result)};
}

void report_scaling(const Model& model, Report& report) {
  const std::string scaling = describe(data_of(model).architecture.scaling);
  say("feature scaling: " + scaling);
  report.add_detail("feature_scaling", scaling);
}

void report_partitions(Context& context, const Method& method, const Dataset& data,
                       Report& report) {
  if (!is_skipgram(method)) return;
  Method settled = method;
  auto& walks = std::get<WalkSimilarity>(settled.similarity);
  walks.walks_per_node = enough_walks(data.graph, walks);
  const TrainingSetup setup{
      .context = context, .method = settled, .data = data, .job = report.job()};
  const std::optional<PartitionPlan> plan = plan_partitions(setup);
  const double whole = whole_table_bytes(setup);
  const double bytes = plan ? device_bytes(setup, *plan) : whole;
  report.add_detail("partitions", plan ? plan->count() : 1);
  report.add_detail("planned_device_bytes", static_cast<std::int64_t>(bytes));
  if (!plan) return;
  report.add_detail("walks_on_device", plan->homes.walks_on_device);
  say(fmt::format("training in {} partitions, with {} on the device; whole tables would take {}",
                  plan->count(), shown_bytes(bytes), shown_bytes(whole)));
}

}  // namespace hopvec::jobs
