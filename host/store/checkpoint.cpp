#include "host/store/checkpoint.hpp"

#include <algorithm>
#include <charconv>

#include "host/runtime/context_access.hpp"
#include "host/runtime/output_file.hpp"
#include "host/runtime/require.hpp"
#include "host/store/run_identity.hpp"

namespace hopvec {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr const char* kFormat = "hopvec checkpoint";
constexpr const char* kFormatVersion = "2";
constexpr std::string_view kRunPrefix = "run.";
constexpr std::string_view kDecidedPrefix = "decided.";
constexpr std::string_view kReplace = "save a checkpoint over the existing file";

StoredTensor stored(Context& context, const StateTensor& tensor) {
  const auto pour = [&context, bytes = tensor.bytes](const ByteSink& sink) {
    std::string piece;
    for (std::int64_t first = 0; first < bytes.size; first += kPieceBytes) {
      piece.resize(std::min(kPieceBytes, bytes.size - first));
      const std::int64_t size = std::ssize(piece);
      copy(context, bytes.subspan(first, size), Span<char>{piece.data(), size});
      sink(piece);
    }
  };
  return {tensor.dtype, tensor.shape, static_cast<std::uint64_t>(tensor.bytes.size), pour};
}

void restore(Context& context, const SafetensorsFile& file, const std::string& name,
             const StateTensor& tensor) {
  const StoredTensor& source = file.tensor(name, tensor.dtype, tensor.shape);
  std::int64_t first = 0;
  source.pour([&](std::string_view piece) {
    const std::int64_t size = std::ssize(piece);
    copy(context, {piece.data(), size}, tensor.bytes.subspan(first, size));
    first += size;
  });
}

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
    const SafetensorsFile file(path);
    require(file.metadata("format") == kFormat,
            "it is a safetensors file, but not a hopvec checkpoint");
    const std::string version = file.metadata("format_version");
    require(version == "1" || version == kFormatVersion,
            "its format version is {}, and this hopvec reads only versions up to {}", version,
            kFormatVersion);
    read(file);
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
    if (was != is && (entry.first == "partitions" || entry.first == "streamed")) {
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

Decisions Checkpoint::decisions(const CheckpointOptions& options) {
  Decisions decisions;
  read_resumed(options, [&](const SafetensorsFile& file) {
    Decisions::Values held;
    for (const auto& entry : metadata_under(kDecidedPrefix, file)) {
      held[entry.first] = number_in<double>(file, kDecidedPrefix, entry.first);
    }
    decisions = Decisions(std::move(held));
  });
  return decisions;
}

Checkpoint::Checkpoint(const TrainingSetup& setup, const Training& training)
    : context_(setup.context),
      options_(setup.options.checkpoint),
      identity_(run_identity(setup)),
      decided_(setup.decisions->made()) {
  require(setup.job.ranks() == 1, "a job of several processes has no checkpoints");
  require(options_.seconds >= 0, "the seconds between checkpoints must be at least 0, not {}",
          options_.seconds);
  std::error_code ignored;
  require(!fs::is_other(options_.path, ignored), "a checkpoint must be a file, and {} is not",
          options_.path.string());
  const OutputFile trial(options_.path);
  // A CPU and a GPU may cut an epoch differently, and a step's number would then mean another walk.
  identity_["steps_per_epoch"] = std::to_string(training.steps_per_epoch());
  if (training.partitions() > 1) identity_["partitions"] = std::to_string(training.partitions());
  if (training.streamed() && backend_of(context_).options().deterministic) {
    identity_["streamed"] = "true";
  }
  saved_at_ = Clock::now();
}

void Checkpoint::resume(const TrainingState& state) {
  read_resumed(options_, [&](const SafetensorsFile& file) {
    const std::string changes = differences(metadata_under(kRunPrefix, file), identity_);
    require(changes.empty(), "it was saved by a run with other data or options:{}", changes);
    for (const auto& [name, tensor] : state) restore(context_, file, name, tensor);
  });
  saved_at_ = Clock::now();
}

bool Checkpoint::due() const {
  return std::chrono::duration<double>(Clock::now() - saved_at_).count() >= options_.seconds;
}

void Checkpoint::save(const TrainingState& state) {
  if (written_at(options_.path) != known_file_) {
    read_existing(options_.path, kReplace, [](const SafetensorsFile&) {});
  }
  Metadata metadata{{"format", kFormat}, {"format_version", kFormatVersion}};
  for (const auto& [key, value] : identity_) metadata[std::string(kRunPrefix) + key] = value;
  for (const auto& [name, value] : decided_) {
    metadata[std::string(kDecidedPrefix) + name] = fmt::format("{}", value);
  }
  StoredTensors tensors;
  for (const auto& [name, tensor] : state) tensors[name] = stored(context_, tensor);
  write_safetensors(options_.path, metadata, tensors);
  known_file_ = written_at(options_.path);
  saved_at_ = Clock::now();
}

}  // namespace hopvec
