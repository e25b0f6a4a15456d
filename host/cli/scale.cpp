#include "host/cli/scale.hpp"

#include <fmt/core.h>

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
  const std::string text = io::lower_case(value.text);
  double bytes = io::parse_real(text).value_or(NAN);
  const std::string_view prefixes = "kmgt";
  if (const std::size_t unit = text.find_first_of(prefixes); unit < text.size()) {
    const std::string rest = text.substr(unit + 1);
    const double number = io::parse_real(text.substr(0, unit)).value_or(NAN);
    const auto power = static_cast<int>(prefixes.find(text[unit])) + 1;
    if (rest.empty() || rest == "b" || rest == "ib") bytes = std::ldexp(number, 10 * power);
  }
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
