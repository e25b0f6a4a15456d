#include <fmt/core.h>

#include "host/analysis/scatter_svg.hpp"
#include "host/cli/label_flags.hpp"
#include "host/cli/node_flags.hpp"
#include "host/cli/run_flags.hpp"
#include "host/cli/starting_device.hpp"
#include "host/io/output.hpp"
#include "host/io/text.hpp"
#include "host/settings/reading_flags.hpp"

namespace hopvec::cli {
namespace {

class Plot : public Command {
 public:
  Usage usage() override {
    return {"plot",
            "Draw an embedding in two dimensions, as SVG",
            "Example:\n  hopvec plot --embeddings graph.emb --labels labels.csv --output graph.svg",
            {{"Picture",
              {required(embeddings_flag("--embeddings,--input", path_)),
               required(text_flag("--output", "FILE", "The SVG file", output_)),
               nodes_.labels_flag(),
               watched(nodes_.node_column_flag(), column_flag_),
               watched(nodes_.label_column_flag(), column_flag_),
               unlabelled_.label_flag(),
               unlabelled_.all_classes_flag(),
               {"--layout", "NAME", "neighbors (shows clusters; the default) or pca (linear)",
                [this](const Value& value) {
                  pca_ = value.index({"neighbors", "pca"}) == 1;
                }},
               settings::count_from_flag(count_from_),
               text_flag("--title", "TEXT", "By default, the embedding's file name", title_)}},
             layout_group({{"--embeddings", layout_, nullptr}, nodes_.labels_file()}),
             run_.group()}};
  }

  void run(Report& report) override {
    check_flags(report);
    io::Output out(output_);
    StartingDevice device(run_);
    io::NamedRows rows = load_embeddings(path_, layout_);
    count_rows_from(count_from_, rows);
    analysis::Scatter scatter;
    if (!nodes_.labels.empty()) {
      io::NodeValues labels = unlabelled_.labelled(nodes_.read_labels(rows.names));
      check_same_origin(count_from_, rows, labels);
      unembedded_nodes(labels, rows, "left out");
      std::erase_if(labels.rows,
                    [&](const auto& row) { return !io::find_name(rows.names, row.node); });
      scatter.labels = load_labels(labels, rows.names);
    }
    const HostMatrix<> vectors = io::to_dense(std::move(rows.values));
    Context context = device.wait(report);
    scatter.points = pca_ ? analysis::principal_components(context, vectors)
                          : analysis::neighbor_layout(context, vectors, {.seed = run_.seed});
    scatter.names = std::move(rows.names);
    scatter.title = title_.empty() ? std::filesystem::path(path_).filename().string() : title_;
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
  void check_flags(const Report& report) const {
    if (nodes_.labels.empty() && !column_flag_.empty()) {
      throw UsageError(column_flag_ + " needs --labels");
    }
    unlabelled_.check(nodes_.labels);
    const std::string extension = io::extension_of(output_);
    if (!extension.empty() && extension != ".svg") {
      throw UsageError(fmt::format("plot writes SVG, so --output cannot end in {}", extension));
    }
    check_paths({path_, nodes_.labels}, {output_}, report);
  }

  NodeFlags nodes_;
  UnlabelledFlags unlabelled_;
  RunFlags run_;
  std::string path_;
  io::TextOptions layout_;
  std::optional<int> count_from_;
  std::string output_;
  std::string title_;
  std::string column_flag_;  ///< One that was given.
  bool pca_ = false;
};

}  // namespace

std::unique_ptr<Command> plot_command() {
  return std::make_unique<Plot>();
}

}  // namespace hopvec::cli
