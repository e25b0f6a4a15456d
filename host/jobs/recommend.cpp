#include <algorithm>
#include <numeric>

#include "host/io/text.hpp"
#include "host/jobs/link_model.hpp"
#include "host/jobs/output_flags.hpp"

namespace hopvec::jobs {
namespace {

class Recommend {
 public:
  void run(const Parse& parse) {
    Flag input = graph_.input_flag();
    input.help = "The links that are known, and left out; its nodes are those that are served";
    Report& report = parse(
        "Examples:\n"
        "  hopvec recommend --model m.safetensors --input train.tsv --top 20 --output top.tsv\n"
        "  hopvec recommend --model kg.safetensors --input triples.tsv --relation born_in",
        {{"Options",
          {input, text_flag("--output", "FILE", "TSV or .csv; standard output by default", output_),
           integer_flag("--top", fmt::format("How many for each node (default {})", top_), top_),
           text_flag("--relation", "NAME", "The relation whose tails are listed", relation_)}},
         model_.group("Options"),
         graph_.group(),
         model_.layouts(),
         run_.group()});
    std::vector<std::string> inputs = model_.inputs();
    inputs.push_back(graph_.path);
    if (kept_ == nullptr) check_paths(inputs, {output_}, report);
    model_.open(graph_);
    const NodeId relation = chosen_relation();
    if (kept_ == nullptr) table_.emplace(output_, "source,target,score");
    report.begin("read");
    run_.start_device(report);
    const std::vector<Link> known = model_.needs_graph() ? embed(report) : read();
    if (table_) table_->check(model_.names());
    Context context = run_.wait_for_device(report);
    report.end();

    report.begin("search");
    // A relation that never leads from a node to itself is not offered that.
    model_.space.loops = model_.space.loops && std::ranges::any_of(known, [&](const Link& link) {
                           return link.relation == relation && link.head == link.tail;
                         });
    std::vector<Question> questions;
    for (const NodeId node : served_) {
      if (model_.space.left_nodes == 0 || node < model_.space.left_nodes)
        questions.push_back({node, relation});
    }
    search(context, questions, known, report);
    report.end();
  }

 private:
  [[nodiscard]] NodeId chosen_relation() const {
    const std::vector<std::string>& names = model_.relations();
    if (names.empty() && !relation_.empty())
      throw UsageError("--relation has no effect on a model without relations");
    if (names.empty()) return 0;
    if (relation_.empty()) {
      throw UsageError("this model completes triples, so it needs --relation, such as " +
                       io::shown(names.front()));
    }
    const auto found = std::ranges::find(names, relation_);
    require(found != names.end(), "the model was not trained on the relation {}{}",
            io::shown(relation_), suggestion(relation_, names));
    return static_cast<NodeId>(found - names.begin());
  }

  std::vector<Link> embed(Report& report) {
    std::vector<Link> links = model_.embed(graph_, run_, report);
    served_.resize(model_.space.nodes);
    std::iota(served_.begin(), served_.end(), 0);
    return links;
  }

  std::vector<Link> read() {
    const io::NamedEdges edges = graph_.list();
    if (model_.relations().empty()) model_.add_new_nodes(edges);
    served_ = places_among(edges.names, model_.names());
    std::vector<Link> links = placed_links(edges, served_, model_.relations());
    require_known_ends(edges, links);
    std::erase(served_, kNoNode);  // A matrix's empty rows.
    return links;
  }

  void search(Context& context, const std::vector<Question>& questions,
              const std::vector<Link>& known, Report& report) {
    std::vector<std::string_view> names(model_.names().begin(), model_.names().end());
    if (model_.space.left_nodes > 0) std::ranges::transform(names, names.begin(), io::without_side);
    HostMatrix<NodeId> links{0, 2};
    HostMatrix<> scores{0, 1};
    ProgressBar bar("recommend");
    const auto take = [&](std::size_t question, std::span<const NodeId> answers,
                          std::span<const float> values) {
      const NodeId node = questions[question].node;
      for (std::size_t i = 0; i < answers.size(); ++i) {
        if (table_) {
          table_->write({names[node], names[answers[i]], fmt::format("{}", values[i])});
        } else {
          links.values.insert(links.values.end(), {node, answers[i]});
          scores.values.push_back(values[i]);
        }
      }
      scores.rows = links.rows += std::ssize(answers);
      bar.update(static_cast<std::int64_t>(question) + 1, std::ssize(questions));
    };
    model_.scorer(context).best(questions, {model_.space, questions, known}, top_, take);
    report.add_detail("served", std::ssize(questions));
    report.add_detail("links", links.rows);
    if (table_) {
      table_->commit();
      return say(fmt::format("wrote {} for {}", io::counted(links.rows, "link"),
                             io::counted(std::ssize(questions), "node")));
    }
    Context host;
    kept_->names.assign(names.begin(), names.end());
    kept_->links = {host, links.view()};
    kept_->scores = {host, scores.view()};
  }

  GraphFlags graph_;
  LinkModel model_;
  RunFlags run_;
  std::string output_ = "-";
  std::string relation_;
  std::int64_t top_ = 10;
  Kept* kept_ = frontend().kept();
  std::optional<io::NameTable> table_;
  std::vector<NodeId> served_;  ///< The input's nodes.
};

}  // namespace

void recommend_command(const Parse& parse) {
  Recommend().run(parse);
}

}  // namespace hopvec::jobs
