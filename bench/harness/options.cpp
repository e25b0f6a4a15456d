#include "bench/harness/options.hpp"

#include <getopt.h>

#include <string_view>

#include "bench/harness/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::bench {

const char* const kUsage =
    R"(Usage: hopvec_bench [run|sweep|scale|epoch|generate|describe] [OPTION...]

  run        check and time the cases, which are named FAMILY/GRAPH/VARIANT
  sweep      time each candidate of the CUDA tuning table, and print the best
  scale      time and memory at 1 to 10 times the first graph, and walks on a star
  epoch      time an epoch of GraphSAGE on sampled batches, and the exact inference after it
  generate   write the graphs to the cache, and print their files
  describe   print what the device is

  --device auto|cpu|cuda[:N]
  --threads N          CPU threads; all by default
  --graphs A,B         each a shape (arxiv, products, reddit, road, star, arxiv-like,
                       products-like), a scaled shape such as products@0.1, a data set in
                       HOPVEC_DATA, or an edge list
  --cache FOLDER       keep generated graphs there
  --widths 16,128      of aggregation, SDDMM, pair loss and skip-gram
  --layers 128x256     input and output widths of the layer
  --biases 0.5:2       node2vec's p and q
  --walks N            in a batch; by default 10 from each node, up to what fills the device
  --pairs N            most pairs in a batch of the pair loss
  --no-baselines       time hopvec alone
  --no-tune            aggregate by the default rule, and not as tune() chooses
  --whole-graph        epoch: sage's defaults, without sampling
  --bf16               epoch: keep features and hidden layers in bf16
  --strict-fp32        multiply without tf32, in hopvec and the baseline alike
  --deterministic      the deterministic pair loss and skip-gram

Google Benchmark's options choose run's cases and output:
  --benchmark_filter=REGEX  --benchmark_min_time=SECONDS  --benchmark_list_tests
  --benchmark_out=FILE.json
)";

namespace {

template <typename Parse>
auto parse_list(std::string_view text, Parse parse) {
  std::vector<decltype(parse(text))> items;
  for (const std::string_view item : split(text, ',')) items.push_back(parse(item));
  return items;
}

template <typename Pair, typename T>
Pair parse_pair(std::string_view text, char separator, const char* option) {
  const auto parts = split(text, separator);
  require(parts.size() == 2, "{} takes two numbers joined by '{}', not '{}'", option, separator,
          text);
  return {positive<T>(parts[0], option), positive<T>(parts[1], option)};
}

using Text = std::string_view;

struct Flag {
  const char* name;
  int argument;
  void (*apply)(Options&, Text);
};

const Flag kFlags[] = {
    {"device", required_argument, [](Options& to, Text text) { to.device = text; }},
    {"threads", required_argument,
     [](Options& to, Text text) { to.context.threads = positive<int>(text, "--threads"); }},
    {"graphs", required_argument,
     [](Options& to, Text text) {
       to.graphs = parse_list(text, [](Text item) { return std::string(item); });
     }},
    {"cache", required_argument, [](Options& to, Text text) { to.cache = text; }},
    {"widths", required_argument,
     [](Options& to, Text text) {
       to.widths = parse_list(text, [](Text item) { return positive<int>(item, "--widths"); });
     }},
    {"layers", required_argument,
     [](Options& to, Text text) {
       to.layers = parse_list(
           text, [](Text item) { return parse_pair<LayerShape, int>(item, 'x', "--layers"); });
     }},
    {"biases", required_argument,
     [](Options& to, Text text) {
       to.biases = parse_list(
           text, [](Text item) { return parse_pair<WalkBias, double>(item, ':', "--biases"); });
     }},
    {"walks", required_argument,
     [](Options& to, Text text) { to.walks = positive<int>(text, "--walks"); }},
    {"pairs", required_argument,
     [](Options& to, Text text) { to.pairs = positive<int>(text, "--pairs"); }},
    {"no-baselines", no_argument, [](Options& to, Text) { to.baselines = false; }},
    {"no-tune", no_argument, [](Options& to, Text) { to.context.tune = false; }},
    {"whole-graph", no_argument, [](Options& to, Text) { to.whole_graph = true; }},
    {"bf16", no_argument, [](Options& to, Text) { to.context.precision = Precision::Bf16; }},
    {"strict-fp32", no_argument,
     [](Options& to, Text) { to.context.precision = Precision::StrictFp32; }},
    {"deterministic", no_argument, [](Options& to, Text) { to.context.deterministic = true; }},
};

}  // namespace

Options parse_options(int argc, char** argv) {
  std::vector<option> table;
  for (const Flag& flag : kFlags) table.push_back({flag.name, flag.argument, nullptr, 0});
  table.push_back({});

  Options options;
  int index = 0;
  for (int found = 0; (found = getopt_long(argc, argv, "", table.data(), &index)) != -1;) {
    require(found == 0, "--help lists the options");  // getopt has named the fault.
    kFlags[index].apply(options, optarg == nullptr ? "" : optarg);
  }
  require(argc - optind <= 1, "give one command, and name graphs with --graphs");
  if (optind < argc) options.command = argv[optind];
  return options;
}

}  // namespace hopvec::bench
