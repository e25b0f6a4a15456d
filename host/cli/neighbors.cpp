#include <fmt/core.h>

#include <algorithm>

#include "host/analysis/nearest.hpp"
#include "host/cli/run_flags.hpp"
#include "host/cli/starting_device.hpp"
#include "host/cli/stored_embeddings.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::cli {
namespace {

class Neighbors : public Command {
 public:
  Usage usage() override {
    return {"neighbors",
            "List the nodes nearest to one, by cosine similarity",
            "Example:\n  hopvec neighbors --embeddings graph.emb --node alice --top 5",
            {{"Query",
              {required(embeddings_.flag(",--input")),
               required(text_flag("--node", "NAME", "The node to start from", node_)),
               {"--top,--k", "N", fmt::format("How many to list (default {})", top_),
                [this](const Value& value) { top_ = value.count(); }}}},
             layout_group({&embeddings_}),
             run_.group()}};
  }

  void run(Report& report) override {
    run_.strict_fp32 = true;
    StartingDevice device(run_);
    io::NamedRows rows = load_embeddings(embeddings_);
    const auto node = io::find_name(rows.names, node_);
    if (!node)
      fail("{} has no node {}{}", embeddings_.path, io::shown(node_),
           suggestion(node_, rows.names));
    Context context = device.wait(report);
    const Matrix<> table = analysis::unit_rows(context, io::to_dense(std::move(rows.values)));
    const auto matches = analysis::nearest_rows(context, table.view().row_block(*node, 1),
                                                table.view(), std::min(top_ + 1, table.rows()));
    std::vector<Report::Record> records;
    for (const analysis::Match& match : matches.values) {
      if (match.row == *node || std::ssize(records) == top_) continue;
      records.push_back({{"node", rows.names[match.row]}, {"similarity", double{match.score}}});
    }
    report.add_detail("node", node_);
    report.add_records("neighbors", std::move(records));
  }

 private:
  RunFlags run_;
  TableFile embeddings_ = embeddings_file();
  std::string node_;
  std::int64_t top_ = 10;
};

}  // namespace

std::unique_ptr<Command> neighbors_command() {
  return std::make_unique<Neighbors>();
}

}  // namespace hopvec::cli
