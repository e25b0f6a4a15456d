#include "host/cli/run_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "host/cli/checkpoint_flags.hpp"
#include "host/cli/scale.hpp"
#include "host/io/embedding_file.hpp"
#include "host/io/tu_folder.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/output_file.hpp"
#include "host/training/final_table.hpp"

namespace hopvec::cli {
namespace {

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (a.empty() || b.empty() || a == "-" || b == "-" || fs::is_other(a, ignored)) return false;
  const fs::path first = fs::weakly_canonical(fs::absolute(a), ignored);
  return !first.empty() && first == fs::weakly_canonical(fs::absolute(b), ignored);
}

/// An input, and all that may be read with it.
std::vector<std::filesystem::path> files_of(const std::string& input) {
  std::error_code ignored;
  if (input.empty() || input == "-") return {};
  if (std::filesystem::is_directory(input, ignored)) return io::tu_files(input);
  return {input, io::names_file(input, io::EmbeddingFormat::Npy),
          io::names_file(input, io::EmbeddingFormat::Projector)};
}

TrainingReport fit_until_signalled(Trainer& trainer, const std::string& title) {
  ProgressBar bar(title);
  const std::int64_t first = trainer.progress().steps_done;
  return trainer.fit([&](const Progress& progress) {
    bar.update(progress.steps_done - first, progress.steps - first);
    return !DeferredSignals::caught();
  });
}

TrainingReport fit_saving(Trainer& trainer, const std::string& title,
                          const CheckpointOptions& checkpoint, Report& report) {
  const auto place = [&] {
    return fmt::format("step {} of {}", trainer.progress().steps_done, trainer.progress().steps);
  };
  const std::string path = checkpoint.path.string();
  std::optional<DeferredSignals> signals;
  if (!path.empty()) signals.emplace();
  if (checkpoint.resume) {
    const std::int64_t done = trainer.progress().steps_done;
    say(done > 0 ? fmt::format("resuming from {} after {}", path, place())
                 : fmt::format("there is no {} yet, so training starts afresh", path));
    report.add_detail("resumed_steps", done);
  }
  TrainingReport result = fit_until_signalled(trainer, title);
  signals.reset();
  if (!DeferredSignals::caught()) return result;
  say(fmt::format("stopped after {}; --resume continues from {}", place(), path));
  DeferredSignals::end_process();
}

}  // namespace

Flag seed_flag(std::uint64_t& seed) {
  return {"--seed,--random_state", "N", "Random seed (default 0)",
          [&seed](const Value& value) { seed = value.integer(0, INT64_MAX); }};
}

FlagGroup RunFlags::group(MethodFlags* methods) {
  constexpr int kMostWorkers = 4096;
  FlagGroup group{
      "Running",
      {text_flag("--device", "NAME", "auto (the default), cpu, cuda or cuda:N", device),
       {"--workers", "N", "CPU threads (default 0: all)",
        [this](const Value& value) { workers = static_cast<int>(value.integer(0, kMostWorkers)); }},
       memory_limit_flag(memory_limit),
       seed_flag(seed),
       switch_flag("--deterministic", "The same bytes for a seed, on any threads", deterministic)}};
  if (methods != nullptr) {
    group.flags.push_back(methods->restricted(
        switch_flag("--strict-fp32", "Do not round to TF32 or bf16 on a GPU", strict_fp32)));
  }
  return group;
}

void report_scaling(const Model& model, Report& report) {
  const std::string scaling = describe(data_of(model).architecture.scaling);
  say("feature scaling: " + scaling);
  report.add_detail("feature_scaling", scaling);
}

Trainer plan(Context& context, const Method& method, const Dataset& data,
             const TrainerOptions& options, Report& report) {
  report.begin("plan");
  Trainer trainer = TrainerAccess::start(context, method, data, options, report.job());
  context.synchronize();
  report.end();
  if (reads_features(method.encoder)) report_scaling(trainer.model(), report);
  return trainer;
}

TrainingReport fit(Trainer& trainer, const MethodEntry& entry, const Method& method,
                   const CheckpointOptions& checkpoint, Report& report) {
  if (!entry.warning.empty()) say(entry.warning);
  TrainingReport result = fit_saving(trainer, entry.name, checkpoint, report);
  report_ranks(report);
  report.add_detail("method", entry.name);
  report.add_detail("settings", joined(settings_of(entry, method), " "));
  report.add_detail("epochs", result.epochs);
  report.add_detail("loss", result.loss);
  if (result.converged) report.add_detail("converged", *result.converged);
  if (!result.converged.value_or(true)) {
    say("the solver stopped short of its tolerance, so the vectors are approximate");
  }
  return result;
}

void check_paths(const std::vector<std::string>& inputs, std::vector<std::string> outputs,
                 const Report& report) {
  if (std::ranges::count(inputs, "-") > 1) throw UsageError("only one file can be standard input");
  if (report.job().ranks() > 1 && std::ranges::count(inputs, "-") > 0) {
    throw UsageError("only one of several processes gets standard input; give a file");
  }
  if (report.json()) outputs.emplace_back("-");
  if (std::ranges::count(outputs, "-") + std::ranges::count(outputs, "/dev/stdout") > 1) {
    throw UsageError("standard output can take only one thing: one file, or the result of --json");
  }
  std::vector<std::filesystem::path> taken;
  for (const std::string& input : inputs)
    std::ranges::copy(files_of(input), std::back_inserter(taken));
  for (const std::string& output : outputs) {
    for (const std::filesystem::path& other : taken) {
      if (!is_same_file(output, other)) continue;
      throw UsageError(
          fmt::format("writing {} would overwrite another of this command's files", output));
    }
    taken.emplace_back(output);
  }
}

void write_outputs(const std::vector<std::string>& outputs, const std::function<void()>& write) {
  const bool piped = std::ranges::any_of(outputs, [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_fifo(path == "-" ? "/dev/stdout" : path, ignored);
  });
  piped ? write() : write_together(write);
}

}  // namespace hopvec::cli
