#include "host/cli/scale.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "host/io/text.hpp"
#include "host/runtime/free_memory.hpp"
#include "host/training/batches/enough_walks.hpp"
#include "host/training/skipgram/partition_plan.hpp"
#include "host/training/skipgram/skipgram.hpp"

namespace hopvec::cli {
namespace {

std::size_t parse_size(const Value& value) {
  constexpr double kMost = 0x1p62;
  std::string text = value.text;
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto strip = [&](const std::string& ending) {
    const bool found = text.ends_with(ending);
    if (found) text.resize(text.size() - ending.size());
    return found;
  };
  double unit = 1;
  double power = 1;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    power *= 1024;
    if (unit == 1 && (strip(prefix + "IB") || strip(prefix + "B") || strip(prefix))) unit = power;
  }
  const double bytes = unit * io::parse_real(text).value_or(NAN);
  if (bytes >= 1 && bytes <= kMost) return static_cast<std::size_t>(bytes);
  throw UsageError(fmt::format("{} is {}, but must be a size such as 800M or 1.5G", value.flag,
                               io::shown(value.text)));
}

}  // namespace

Flag memory_limit_flag(std::size_t& limit) {
  return {"--memory-limit", "SIZE", "Of the device, such as 8G (default: what is free)",
          [&limit](const Value& value) { limit = parse_size(value); }};
}

DeviceChoice choose_own_device(const std::string& name, int local_rank) {
  DeviceChoice choice = choose_device(name);
  if (choice.device.kind == DeviceKind::Cuda && (name == "auto" || name == "cuda")) {
    choice.device.index = local_rank;
  }
  return choice;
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
  say(fmt::format("training in {} partitions, with {} on the device; whole tables would take {}",
                  plan->count(), shown_bytes(bytes), shown_bytes(whole)));
}

void report_ranks(Report& report) {
  std::vector<Report::Record> records;
  for (const RankFigures& figures : report.job().gather(report.job().figures())) {
    records.push_back({{"rank", std::ssize(records)},
                       {"peak_table_bytes", figures.peak_table_bytes},
                       {"pairs_trained", figures.pairs_trained},
                       {"bytes_exchanged", figures.bytes_exchanged}});
  }
  if (report.json() && records.size() > 1) report.add_records("ranks", std::move(records));
}

}  // namespace hopvec::cli
