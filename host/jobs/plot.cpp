#include <fmt/core.h>

#include "host/analysis/scatter_svg.hpp"
#include "host/io/text.hpp"
#include "host/jobs/node_flags.hpp"
#include "host/jobs/output_flags.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/jobs/stored_embeddings.hpp"

namespace hopvec::jobs {
namespace {

void keep(const analysis::Scatter& scatter, Kept& kept) {
  Context host;
  kept.picture = analysis::scatter_svg(scatter);
  kept.names = scatter.names;
  kept.points = {host, std::ssize(scatter.points), 2};
  for (std::int64_t row = 0; row < kept.points.rows(); ++row) {
    kept.points.view().row(row)[0] = scatter.points[row].x;
    kept.points.view().row(row)[1] = scatter.points[row].y;
  }
}

}  // namespace

void plot_command(const Parse& parse) {
  NodeFlags nodes;
  RunFlags run;
  TableFile embeddings = embeddings_file();
  std::optional<int> count_from;
  std::string output;
  std::string title;
  bool pca = false;
  Report& report = parse(
      "Example:\n  hopvec plot --embeddings graph.emb --labels labels.csv --output graph.svg",
      {{"Picture",
        {required(embeddings.flag(",--input")),
         required(text_flag("--output", "FILE", "The SVG file", output)),
         choice_flag<bool>("--layout", "neighbors (shows clusters; the default) or pca (linear)",
                           pca, {"neighbors", "pca"}),
         count_from_flag(count_from),
         text_flag("--title", "TEXT", "By default, the embedding's file name", title),
         nodes.node_column_flag()}},
       nodes.label_group("Picture"),
       layout_group({&embeddings, &nodes.labels}),
       run.group()});
  if (nodes.labels.empty() && !(nodes.node_column + nodes.label_column).empty()) {
    throw UsageError(nodes.label_column.empty() ? "--node-column needs --labels"
                                                : "--label-column needs --labels");
  }
  nodes.check();
  const std::string extension = io::extension_of(output);
  if (!extension.empty() && extension != ".svg") {
    throw UsageError(fmt::format("plot writes SVG, so --output cannot end in {}", extension));
  }
  check_paths({embeddings.path, nodes.labels.path}, {output}, report);
  Kept* const kept = frontend().kept();
  std::optional<io::Output> out;
  if (kept == nullptr) out.emplace(output);
  run.start_device(report);
  io::NamedRows rows = load_embeddings(embeddings, count_from);
  analysis::Scatter scatter;
  if (!nodes.labels.empty()) {
    io::NodeValues labels = nodes.read_labels(rows.names);
    unembedded_nodes(labels, rows, count_from, "left out");
    std::erase_if(labels.rows,
                  [&](const auto& row) { return !io::find_name(rows.names, row.node); });
    scatter.labels = load_labels(labels, rows.names);
  }
  const HostMatrix<> vectors = io::to_dense(std::move(rows.values));
  Context context = run.wait_for_device(report);
  scatter.points = pca ? analysis::principal_components(context, vectors)
                       : analysis::neighbor_layout(context, vectors, {.seed = run.seed});
  scatter.names = std::move(rows.names);
  scatter.title =
      title.empty() ? std::filesystem::path(embeddings.path).filename().string() : title;
  scatter.caption = fmt::format(
      "{} in {}. {}{}", io::counted(vectors.rows, "node"), io::counted(vectors.cols, "dimension"),
      pca ? "The first two principal components."
          : "Similar nodes lie close; long distances mean little.",
      scatter.labels.several_to_a_node() ? " Each node shows its commonest label." : "");
  if (!out) return keep(scatter, *kept);
  out->write(analysis::scatter_svg(scatter));
  out->commit();
  say(fmt::format("drew {} in {}", io::counted(vectors.rows, "node"), output));
  report.add_detail("nodes", vectors.rows);
  report.lap("seconds");
}

}  // namespace hopvec::jobs
