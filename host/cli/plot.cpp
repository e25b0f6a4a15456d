#include <fmt/core.h>

#include "host/analysis/scatter_svg.hpp"
#include "host/cli/node_flags.hpp"
#include "host/cli/run_flags.hpp"
#include "host/cli/starting_device.hpp"
#include "host/cli/stored_embeddings.hpp"
#include "host/io/output.hpp"
#include "host/io/text.hpp"

namespace hopvec::cli {
namespace {

class Plot : public Command {
 public:
  Usage usage() override {
    return {"plot",
            "Draw an embedding in two dimensions, as SVG",
            "Example:\n  hopvec plot --embeddings graph.emb --labels labels.csv --output graph.svg",
            {{"Picture",
              {required(embeddings_.flag(",--input")),
               required(text_flag("--output", "FILE", "The SVG file", output_)),
               {"--layout", "NAME", "neighbors (shows clusters; the default) or pca (linear)",
                [this](const Value& value) {
                  pca_ = value.index({"neighbors", "pca"}) == 1;
                }},
               settings::count_from_flag(count_from_),
               text_flag("--title", "TEXT", "By default, the embedding's file name", title_),
               nodes_.node_column_flag()}},
             nodes_.label_group("Picture"),
             layout_group({&embeddings_, &nodes_.labels}),
             run_.group()}};
  }

  void run(Report& report) override {
    if (nodes_.labels.empty() && !(nodes_.node_column + nodes_.label_column).empty()) {
      throw UsageError(nodes_.label_column.empty() ? "--node-column needs --labels"
                                                   : "--label-column needs --labels");
    }
    nodes_.check();
    const std::string extension = io::extension_of(output_);
    if (!extension.empty() && extension != ".svg") {
      throw UsageError(fmt::format("plot writes SVG, so --output cannot end in {}", extension));
    }
    check_paths({embeddings_.path, nodes_.labels.path}, {output_}, report);
    io::Output out(output_);
    StartingDevice device(run_);
    io::NamedRows rows = load_embeddings(embeddings_, count_from_);
    analysis::Scatter scatter;
    if (!nodes_.labels.empty()) {
      io::NodeValues labels = nodes_.read_labels(rows.names);
      unembedded_nodes(labels, rows, count_from_, "left out");
      std::erase_if(labels.rows,
                    [&](const auto& row) { return !io::find_name(rows.names, row.node); });
      scatter.labels = load_labels(labels, rows.names);
    }
    const HostMatrix<> vectors = io::to_dense(std::move(rows.values));
    Context context = device.wait(report);
    scatter.points = pca_ ? analysis::principal_components(context, vectors)
                          : analysis::neighbor_layout(context, vectors, {.seed = run_.seed});
    scatter.names = std::move(rows.names);
    scatter.title =
        title_.empty() ? std::filesystem::path(embeddings_.path).filename().string() : title_;
    scatter.caption = fmt::format(
        "{} in {}. {}{}", io::counted(vectors.rows, "node"), io::counted(vectors.cols, "dimension"),
        pca_ ? "The first two principal components."
             : "Similar nodes lie close; long distances mean little.",
        scatter.labels.several_to_a_node() ? " Each node shows its commonest label." : "");
    out.write(analysis::scatter_svg(scatter));
    out.commit();
    say(fmt::format("drew {} in {}", io::counted(vectors.rows, "node"), output_));
    report.add_detail("nodes", vectors.rows);
    report.lap("seconds");
  }

 private:
  NodeFlags nodes_;
  RunFlags run_;
  TableFile embeddings_ = embeddings_file();
  std::optional<int> count_from_;
  std::string output_;
  std::string title_;
  bool pca_ = false;
};

}  // namespace

std::unique_ptr<Command> plot_command() {
  return std::make_unique<Plot>();
}

}  // namespace hopvec::cli
