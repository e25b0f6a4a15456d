#include "hopvec/ops/walk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/io/text.hpp"
#include "host/jobs/input_flags.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"

namespace hopvec::jobs {
namespace {

void write_walks(const HostMatrix<NodeId>& walks, const io::Names& names, char separator,
                 io::Output& out) {
  constexpr std::int64_t kUsualNameBytes = 8;
  out.write_rows(
      walks.rows, kUsualNameBytes * walks.cols, [&](std::int64_t row, std::string& text) {
        for (std::int64_t step = 0; step < walks.cols && walks(row, step) != kNoNode; ++step) {
          if (step > 0) text += separator;
          text += names[walks(row, step)];
        }
        text += '\n';
      });
}

FlagGroup walk_group(Method& method) {
  FlagGroup group{"Walks"};
  for (Knob knob : knobs_of(method)) {
    const std::string flag = knob.name();
    if (flag != "--walk-length" && flag != "--num-walks" && flag != "--p" && flag != "--q")
      continue;
    knob.help += fmt::format(" (default {})", knob.value);
    group.flags.push_back(knob);
  }
  return group;
}

}  // namespace

void walk_command(const Parse& parse) {
  GraphFlags graph;
  RunFlags run;
  Method method = node2vec();
  std::string output;
  Report& report =
      parse("Example:\n  hopvec walk --input edges.csv --output walks.txt --walk-length 40 --q 0.5",
            {{"Files",
              {graph.input_flag(),
               required(text_flag("--output", "FILE", "Names between spaces, or tabs in a .tsv",
                                  output))}},
             walk_group(method),
             run.group(),
             graph.group()});
  check_paths({graph.path}, {output}, report);
  Kept* const kept = frontend().kept();
  std::optional<io::Output> out;
  if (kept == nullptr) out.emplace(output);
  report.begin("read");
  run.start_device(report);
  const LoadedData loaded = graph.load(report, run);
  const bool tabs = io::extension_of(output) == ".tsv";
  if (out) {
    io::check_names(loaded.names, tabs ? "\t\n\r" : io::kWhiteSpace, "a line of a walk",
                    tabs ? "rename the node" : "write a .tsv file instead");
  }
  Context context = run.wait_for_device(report);
  report.end();

  report.begin("walk");
  const auto& settings = std::get<WalkSimilarity>(method.similarity);
  const WalkPlan plan(context, loaded.data.graph.outgoing(), settings.bias);
  constexpr std::int64_t kNodesInBatch = 1 << 22;
  const std::int64_t total = std::int64_t{plan.nodes()} * settings.walks_per_node;
  const std::int64_t batch =
      std::clamp<std::int64_t>(kNodesInBatch / settings.walk_length, 1, total);
  if (kept != nullptr) {
    Context home = kept->wanted.on_device ? context : Context();
    kept->names = loaded.names;
    kept->walks = {home, total, settings.walk_length};
  }
  Matrix<NodeId> buffer(context, batch, settings.walk_length);
  {
    ProgressBar bar("walk");
    for (std::int64_t first = 0; first < total; first += batch) {
      const auto walks = buffer.view().row_block(0, std::min(batch, total - first));
      random_walks(context, plan, walks, {.seed = run.seed, .first_walk = first});
      out ? write_walks(to_host(context, walks), loaded.names, tabs ? '\t' : ' ', *out)
          : copy(context, walks, kept->walks.view().row_block(first, walks.rows));
      bar.update(first + walks.rows, total);
    }
  }
  context.synchronize();
  if (out) {
    out->commit();
    say(fmt::format("wrote {} to {}", io::counted(total, "walk"), output));
  }
  report.add_detail("walks", total);
  report.end();
}

}  // namespace hopvec::jobs
