#include "host/store/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "host/runtime/output_file.hpp"
#include "host/runtime/require.hpp"
#include "host/store/state_transfer.hpp"

namespace hopvec {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::string_view kRunPrefix = "run.";
constexpr std::string_view kDecidedPrefix = "decided.";
constexpr std::array kLayoutKeys{"partitions", "pool", "streamed"};
constexpr std::string_view kReplace = "save a checkpoint over the existing file";

Metadata metadata_under(std::string_view prefix, const SafetensorsFile& file) {
  Metadata found;
  for (const auto& [key, value] : file.metadata()) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

/// Calls `read` with the checkpoint at `path`, if there is a file. Errors say that we cannot `act`.
template <typename Read>
void read_existing(const fs::path& path, std::string_view act, const Read& read) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return;
  try {
    read(SafetensorsFile(path, kCheckpointFile));
  } catch (const Error& error) {
    fail("cannot {} {}: {}", act, path.string(), error.what());
  }
}

template <typename Read>
void read_resumed(const CheckpointOptions& options, const Read& read) {
  if (options.resume) read_existing(options.path, "resume from", read);
}

template <typename Number>
Number number_in(const SafetensorsFile& file, std::string_view prefix, const std::string& name) {
  const std::string text = file.metadata(std::string(prefix) + name);
  Number number{};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  require(read.ec == std::errc{}, "its {} is not a number", name);
  return number;
}

/// The earliest of times if there is no file.
fs::file_time_type written_at(const fs::path& path) {
  std::error_code ignored;
  return fs::last_write_time(path, ignored);
}

/// A line for each, or nothing if the runs are the same.
std::string differences(const Metadata& saved, const Metadata& current) {
  const auto value_in = [](const Metadata& identity, const std::string& key) {
    return identity.contains(key) ? identity.at(key) : "none";
  };
  Metadata either = saved;
  either.insert(current.begin(), current.end());
  std::string lines;
  for (const auto& entry : either) {
    const std::string was = value_in(saved, entry.first);
    const std::string is = value_in(current, entry.first);
    if (was != is) lines += fmt::format("\n  {}: was {}; is now {}", entry.first, was, is);
    if (was != is && std::ranges::count(kLayoutKeys, entry.first) > 0) {
      lines += ", which follows from the memory limit";
    }
  }
  return lines;
}

}  // namespace

void Checkpoint::check_replaceable(const CheckpointOptions& options, std::string_view resume) {
  if (options.resume) return;
  read_existing(options.path, kReplace, [&](const SafetensorsFile& file) {
    const std::int64_t done = file.read<std::int64_t>("steps_done", {1}).front();
    const double steps = number_in<double>(file, kRunPrefix, "steps_per_epoch") *
                         number_in<double>(file, kRunPrefix, "epochs");
    require(static_cast<double>(done) >= steps,
            "it holds an unfinished run, at step {} of {:.0f}; continue that with {}, or remove "
            "the file",
            done, steps, resume);
  });
}

bool decides_to_scale_columns(Decisions& decisions) {
  return decisions.decide("scales_columns", 1, 0) != 0;
}

Decisions Checkpoint::decisions(const CheckpointOptions& options, Job& job) {
  nlohmann::json held;
  if (job.rank() == 0) {
    read_resumed(options, [&](const SafetensorsFile& file) {
      held = nlohmann::json::object();
      for (const auto& entry : metadata_under(kDecidedPrefix, file)) {
        held[entry.first] = number_in<double>(file, kDecidedPrefix, entry.first);
      }
    });
  }
  const auto bytes = nlohmann::json::to_cbor(held);
  held = nlohmann::json::from_cbor(job.of_first(std::string(bytes.begin(), bytes.end())));
  return held.is_null() ? Decisions() : Decisions(held.get<Decisions::Values>());
}

Checkpoint::Checkpoint(Context& context, Job& job, CheckpointOptions options, Metadata identity,
                       const Decisions& decisions, std::int64_t steps_per_epoch,
                       const Metadata& layout)
    : context_(context),
      job_(&job),
      options_(std::move(options)),
      identity_(std::move(identity)),
      steps_per_epoch_(steps_per_epoch),
      decided_(decisions.made()),
      saved_at_(Clock::now()) {
  require(options_.seconds >= 0, "the seconds between checkpoints must be at least 0, not {}",
          options_.seconds);
  identity_["steps_per_epoch"] = std::to_string(steps_per_epoch);
  if (job.ranks() > 1) identity_["ranks"] = std::to_string(job.ranks());
  identity_.insert(layout.begin(), layout.end());
  if (job.rank() > 0) return;
  std::error_code ignored;
  require(!fs::is_other(options_.path, ignored), "a checkpoint must be a file, and {} is not",
          options_.path.string());
  const OutputFile trial(options_.path);
}

std::int64_t Checkpoint::check_run(const SafetensorsFile& file) const {
  Metadata saved = metadata_under(kRunPrefix, file);
  Metadata current = identity_;
  const bool same_bytes = current.at("deterministic") == "true" && !has_tables_in_parts(file) &&
                          saved["ranks"] == current["ranks"];
  if (!same_bytes) {
    for (Metadata* identity : {&saved, &current}) {
      for (const char* key : kLayoutKeys) identity->erase(key);
      for (const char* key : {"ranks", "steps_per_epoch"}) identity->erase(key);
    }
  }
  const std::string changes = differences(saved, current);
  require(changes.empty(), "it was saved by a run with other data or options:{}", changes);

  const std::int64_t done = file.read<std::int64_t>("steps_done", {1}).front();
  const auto per_epoch = number_in<std::int64_t>(file, kRunPrefix, "steps_per_epoch");
  const __int128 steps = __int128{per_epoch} * number_in<int>(file, kRunPrefix, "epochs");
  require(per_epoch > 0 && done >= 0 && done <= steps, "it is at step {} of {}", done, steps);
  return static_cast<std::int64_t>(__int128{done} * steps_per_epoch_ / per_epoch);
}

bool Checkpoint::resume(const std::function<TrainingState(std::int64_t)>& state_at) {
  constexpr std::int64_t kNoFile = -1;
  bool resumed = false;
  if (job_->rank() == 0) {
    read_resumed(options_, [&](const SafetensorsFile& file) {
      read_state(context_, *job_, &file, state_at(job_->of_first(check_run(file))));
      resumed = true;
    });
    if (!resumed) std::ignore = job_->of_first(kNoFile);
  } else if (const std::int64_t step = job_->of_first(kNoFile); step != kNoFile) {
    read_state(context_, *job_, nullptr, state_at(step));
    resumed = true;
  }
  saved_at_ = Clock::now();
  return resumed;
}

bool Checkpoint::due() const {
  return std::chrono::duration<double>(Clock::now() - saved_at_).count() >= options_.seconds;
}

void Checkpoint::save(std::int64_t steps_done, TrainingState state) {
  if (job_->rank() == 0 && written_at(options_.path) != known_file_) {
    read_existing(options_.path, kReplace, [](const SafetensorsFile&) {});
  }
  Metadata metadata = format_metadata(kCheckpointFile);
  for (const auto& [key, value] : identity_) metadata[std::string(kRunPrefix) + key] = value;
  for (const auto& [name, value] : decided_) {
    metadata[std::string(kDecidedPrefix) + name] = fmt::format("{}", value);
  }
  state.emplace("steps_done", &steps_done);
  write_state(context_, *job_, options_.path, metadata, state);
  known_file_ = written_at(options_.path);
  saved_at_ = Clock::now();
}

}  // namespace hopvec
