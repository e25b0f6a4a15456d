// Jobs on subgraphs, folders of graphs, and nodes that a model never saw.
#include <fmt/core.h>

#include <filesystem>

#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

class Graphs : public Program {
 protected:
  /// Makes the TUDataset folder `set`, of 24 stars and paths.
  void write_folder(const char* line_end = "\n") const {
    const Dataset data = stars_and_paths(24);
    const CsrView rows = data.graph.outgoing();
    std::string edges;
    std::string graphs;
    std::string labels;
    for (NodeId graph = 0; graph < data.subgraphs.rows; ++graph) {
      for (auto node = data.subgraphs.offsets[graph]; node < data.subgraphs.offsets[graph + 1];
           ++node) {
        graphs += fmt::format("{}{}", graph + 1, line_end);
        for (auto e = rows.offsets[node]; e < rows.offsets[node + 1]; ++e) {
          edges += fmt::format("{}, {}{}", node + 1, rows.indices[e] + 1, line_end);
        }
      }
      labels += fmt::format("{}{}", graph % 2 == 0 ? -1 : 1, line_end);
    }
    std::filesystem::create_directory(folder / "set");
    folder.write("set/X_A.txt", edges);
    folder.write("set/X_graph_indicator.txt", graphs);
    folder.write("set/X_graph_labels.txt", labels);
  }

  [[nodiscard]] HostMatrix<> vectors(const char* file) const {
    return io::to_dense(io::read_rows(folder / file).values);
  }
};

TEST_F(Graphs, GinIsCrossValidatedSavedAndApplied) {
  write_folder("\r\n");
  const Outcome trained = succeed(
      "hopvec train --method gin --input set --folds 4 --readout max --layers 1 --dropout 0 "
      "--learning-rate 0.03 --batch-size 4 --model m --output z --json");
  EXPECT_EQ(trained["graphs"], 24);
  EXPECT_EQ(trained["test_accuracy"], 1);
  const Outcome applied =
      succeed("hopvec embed --model m --input set --output again --predictions -");
  EXPECT_TRUE(applied.out.find("1\t-1\n2\t1\n3\t-1\n") != std::string::npos) << applied.out;
  EXPECT_EQ(vectors("again").rows, 24);
  EXPECT_EQ(vectors("again").values, vectors("z").values);
}

TEST_F(Graphs, AModelFindsNodeLabelsInAFolderOfAnotherRange) {
  write_folder();
  const auto label_nodes = [&](int first) {
    std::string labels = fmt::format("{}\n", first);
    const NodeId nodes = stars_and_paths(24).graph.nodes();
    for (NodeId node = 1; node < nodes; ++node) labels += fmt::format("{}\n", node % 2 - 1);
    folder.write("set/X_node_labels.txt", labels);
  };
  label_nodes(-3);
  succeed("hopvec train --method gin --input set --epochs 2 --model m --output a.csv");
  label_nodes(0);
  succeed("hopvec embed --model m --input set --output b.csv");
  // Only the first graph has changed.
  const HostMatrix<> trained = vectors("a.csv");
  EXPECT_TRUE(near(std::span<const float>(vectors("b.csv").values).subspan(trained.cols),
                   std::span(trained.values).subspan(trained.cols), 1e-5));
  label_nodes(-4);
  EXPECT_TRUE(fails("hopvec embed --model m --input set --output c.csv", 1, "node label -4"));
}

TEST_F(Graphs, AFolderThatDoesNotAddUpIsRefused) {
  write_folder();
  const std::string train = "hopvec train --method gin --input set";
  EXPECT_TRUE(fails(train + " --folds 25", 1, "more than the 24 graphs"));
  EXPECT_TRUE(fails("hopvec train --method gcn --input set", 2, "needs --method gin"));
  folder.write("set/X_node_labels.txt", "0\n1\n");
  EXPECT_TRUE(fails(train, 1, "2 rows for 144 nodes"));
  folder.write("set/X_A.txt", "1, 2\n2, 9\n");
  EXPECT_TRUE(fails(train, 1, "line 2: the edge joins graphs 1 and 2"));
  folder.write("set/X_A.txt", "0, 1\n");
  EXPECT_TRUE(fails(train, 1, "from 1 to 144"));
  folder.write("set/X_graph_indicator.txt", "");
  EXPECT_TRUE(fails(train, 1, "it holds no nodes"));
  folder.write("set/X_graph_indicator.txt", "1\n7\n");
  EXPECT_TRUE(fails(train, 1, "it names graph 7, but has only 2 nodes"));
}

TEST_F(Graphs, SubgraphsGetTheMeanOfTheirNodesWhicheverColumnIsFirst) {
  folder.write("e", "a b\nb c\n");
  folder.write("plain", "s a\ns c\nt b\ns a\n");
  folder.write("named", "Node,Subgraph\na,s\nb,t\nc,s\n");
  const std::string embed = "hopvec embed --input e --deterministic --dimensions 1 --output ";
  succeed(embed + "nodes");
  const std::vector<float> z = vectors("nodes").values;
  for (const char* file : {"plain", "named"}) {
    succeed(embed + "sets --subgraphs " + file);
    EXPECT_EQ(io::read_rows(folder / "sets").names, io::Names({"s", "t"}));
    EXPECT_TRUE(near(vectors("sets").values, std::vector{(z[0] + z[2]) / 2, z[1]}, 1e-5));
  }
  EXPECT_TRUE(fails(embed + "x --readout max", 2, "needs --subgraphs"));
}

TEST_F(Graphs, AnAutoencoderEmbedsANewNodeFromItsNeighbours) {
  folder.write("e", "a b\na c\nb c\nc d\nd e\n");
  folder.write("twin", "0new b\n0new c\n");
  folder.write("strangers", "x y\n");
  succeed("hopvec embed --method sdne --input e --dimensions 4 --output z --save-model m");
  succeed("hopvec embed --model m --input twin --output new");
  const HostMatrix<> trained = vectors("z");
  const HostMatrix<> fresh = vectors("new");
  EXPECT_TRUE(near(std::span(fresh.values).first(4), std::span(trained.values).first(4), 1e-5));
  EXPECT_TRUE(
      fails("hopvec embed --model m --input strangers --output x", 1, "none of the graph's"));
}

}  // namespace
}  // namespace hopvec::test
