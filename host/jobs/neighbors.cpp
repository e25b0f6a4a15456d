#include <fmt/core.h>

#include "host/analysis/nearest.hpp"
#include "host/io/text.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/stored_embeddings.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::jobs {

void neighbors_command(const Parse& parse) {
  RunFlags run;
  TableFile embeddings = embeddings_file();
  std::string name;
  std::int64_t top = 10;
  Report& report =
      parse("Example:\n  hopvec neighbors --embeddings graph.emb --node alice --top 5",
            {{"Query",
              {required(embeddings.flag(",--input")),
               required(text_flag("--node", "NAME", "The node to start from", name)),
               integer_flag("--top,--k", fmt::format("How many to list (default {})", top), top)}},
             layout_group({&embeddings}),
             run.group()});
  run.strict_fp32 = true;
  run.start_device(report);
  io::NamedRows rows = load_embeddings(embeddings);
  const auto node = io::find_name(rows.names, name);
  if (!node)
    fail("{} has no node {}{}", embeddings.path, io::shown(name), suggestion(name, rows.names));
  Context context = run.wait_for_device(report);
  const auto matches =
      analysis::most_similar(context, io::to_dense(std::move(rows.values)).view(), *node, top);
  report.add_detail("node", name);
  std::vector<Report::Record>& records = report.add_list("neighbors");
  for (const analysis::Match& match : matches) {
    records.push_back({{"node", rows.names[match.row]}, {"similarity", double{match.score}}});
    report.add_line(fmt::format("{}\t{:.4f}", rows.names[match.row], match.score));
  }
}

}  // namespace hopvec::jobs
