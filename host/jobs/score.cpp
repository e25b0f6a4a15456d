#include "host/io/text.hpp"
#include "host/jobs/link_model.hpp"
#include "host/jobs/output_flags.hpp"

namespace hopvec::jobs {
namespace {

/// A text's rows are repeated with all their cells. Other files give just the names.
void write_scores(const io::NamedEdges& edges, const std::vector<float>& scores,
                  io::NameTable& table) {
  const io::EdgeDetails& details = edges.details;
  const auto name = [&](NodeId node) -> std::string_view {
    return edges.bipartite ? io::without_side(edges.names[node]) : edges.names[node];
  };
  std::vector<std::string_view> cells(details.header.begin(), details.header.end());
  cells.emplace_back("score");
  if (table.is_csv() && !details.header.empty()) table.write(cells);
  for (std::size_t edge = 0; edge < scores.size(); ++edge) {
    if (details.rows.empty()) {
      cells = {name(edges.list.sources[edge]), name(edges.list.targets[edge])};
      if (!details.relations.empty())
        cells.insert(cells.begin() + 1, details.relation_names[details.relations[edge]]);
    } else {
      cells.assign(details.rows[edge].begin(), details.rows[edge].end());
      cells.resize(std::max(cells.size(), details.header.size()));
    }
    const std::string score = fmt::format("{}", scores[edge]);
    cells.emplace_back(score);
    table.write(cells);
  }
  table.commit();
}

}  // namespace

void score_command(const Parse& parse) {
  GraphFlags pairs;
  LinkModel model;
  RunFlags run;
  std::string output = "-";
  TableFile graph_file{"--graph", "For a model that embeds any graph: the one to embed"};
  Flag input = pairs.input_flag();
  input.help = "The pairs or triples to score";
  Report& report = parse(
      "Example:\n  hopvec score --model m.safetensors --input triples.tsv --output scores.tsv",
      {{"Options",
        {input, text_flag("--output", "FILE", "TSV or .csv; standard output by default", output),
         graph_file.flag()}},
       model.group("Options"),
       pairs.group(),
       model.layouts(),
       run.group()});
  Kept* kept = frontend().kept();
  std::vector<std::string> inputs = model.inputs();
  inputs.insert(inputs.end(), {pairs.path, graph_file.path});
  if (kept == nullptr) check_paths(inputs, {output}, report);
  model.open(pairs);
  if (model.needs_graph() == graph_file.empty()) {
    throw UsageError(model.needs_graph()
                         ? "this model keeps no vectors, so it needs --graph FILE to embed"
                         : "--graph has no effect on a model that keeps its vectors");
  }
  std::optional<io::NameTable> table;
  if (kept == nullptr) table.emplace(output);
  report.begin("read");
  run.start_device(report);
  if (model.needs_graph()) {
    GraphFlags graph = pairs;
    std::tie(graph.path, graph.given) = std::tie(graph_file.path, graph_file.given);
    model.embed(graph, run, report);
    pairs.options.bipartite = model.space.left_nodes > 0;
  }
  pairs.weighted = false;
  pairs.options.weight_column.clear();
  pairs.options.keeps_rows = table.has_value();
  const io::NamedEdges edges = pairs.list();
  const std::vector<Link> links =
      placed_links(edges, places_among(edges.names, model.names()), model.relations());
  require_known_ends(edges, links);
  if (table) {
    for (const io::Names& cells : edges.details.rows) table->check(cells);
    for (const io::Names* names : {&edges.names, &edges.details.relation_names})
      table->check(*names);
  }
  Context context = run.wait_for_device(report);
  report.end();

  const std::vector<float> scores = model.scorer(context).scores(links);
  report.add_detail("links", std::ssize(scores));
  if (table) {
    write_scores(edges, scores, *table);
    return say("wrote " + io::counted(std::ssize(scores), "score"));
  }
  Context host;
  kept->scores = {host, {scores.data(), std::ssize(scores), 1, 1}};
}

}  // namespace hopvec::jobs
