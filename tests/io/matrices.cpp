#include <array>

#include "host/io/numpy.hpp"
#include "host/io/tu_folder.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

const io::GraphOptions kFull{.directed = true, .weighted = true, .negative_weights = true};

std::string market(std::string_view rest) {
  return fmt::format("%%MatrixMarket matrix {}", rest);
}

TEST(MatrixMarket, NamesRowsFromZeroAndKeepsEmptyOnes) {
  const std::string text = market("coordinate pattern symmetric\n% remark\n\n4 4 2\n2 1\n3 3\n");
  EXPECT_EQ(edges_of(text), "0-1 2-2 3");
  EXPECT_EQ(edges_of(text, {.directed = true}), "0>1 1>0 2>2 3");
  EXPECT_TRUE(refused(text, "no weights", {.weighted = true}));
}

TEST(Matrices, AWeightThatWouldBecomeZeroIsRefused) {
  const std::string listed = market("coordinate real general\n2 2 2\n1 2 1e-60\n2 1 1\n");
  EXPECT_TRUE(refused(listed, "too small", kFull));
  EXPECT_EQ(edges_of(listed), "0-1");
  EXPECT_TRUE(refused(market("array real general\n2 2\n0\n1e-60\n0\n1\n"), "too small"));
  for (const auto& shape : {std::array<std::int64_t, 2>{1, 3}, {4, 4}}) {
    std::vector<double> values(shape[0] * shape[1], 1);
    values[2] = 1e-60;
    const std::string array =
        io::npy_header("<f8", shape) +
        std::string(reinterpret_cast<const char*>(values.data()), 8 * values.size());
    EXPECT_TRUE(refused(array, "too small", kFull));
  }
}

TEST(MatrixMarket, ReadsEachLayout) {
  EXPECT_EQ(edges_of(market("Coordinate Real General\r\n2 2 1\r\n1 2 1e-1\r\n"), kFull), "0>1=0.1");
  EXPECT_EQ(edges_of(market("array integer general\n2 2\n0\n3\n4\n0\n"), kFull), "0>1=4 1>0=3");
  EXPECT_EQ(edges_of(market("array real symmetric\n2 2\n1\n2\n0\n"), kFull), "0>0=1 0>1=2 1>0=2");
  EXPECT_EQ(edges_of(market("array real skew-symmetric\n3 3\n1\n0\n2\n"), kFull),
            "0>1=-1 1>0=1 1>2=-2 2>1=2");
}

TEST(MatrixMarket, ARectangleHasTwoSides) {
  const std::string wide = market("coordinate real general\n2 3 2\n1 1 4\n2 1 5\n");
  EXPECT_EQ(edges_of(wide, {.weighted = true}),
            "left:0-right:0=4 left:1-right:0=5 right:1 right:2");
  EXPECT_EQ(edges_of(wide, {.count_from = 1}), "left:1-right:1 left:2-right:1 right:2 right:3");
  EXPECT_EQ(edges_of(market("coordinate pattern symmetric\n2 2 1\n2 1\n"), {.bipartite = true}),
            "left:0-right:1 left:1-right:0");
  EXPECT_TRUE(refused("1 2\n", "--count-from is for a matrix", {.count_from = 1}));
}

TEST(MatrixMarket, RefusesWhatDoesNotMatchItsHeader) {
  const auto body = [](std::string_view rest) {
    return market("coordinate real general\n") += rest;
  };
  EXPECT_TRUE(refused(body("2 2 2\n1 2 1\n"), "declares 2 entries but holds 1"));
  EXPECT_TRUE(refused(body("2 2 1\n1 2 1\n2 1 1\n"), "line 4: more than"));
  EXPECT_TRUE(refused(body("2 2 1\n0 1 1\n"), "line 3: (0, 1) is outside"));
  EXPECT_TRUE(refused(body("2 2 1\n1 2 nan\n"), "line 3"));
  EXPECT_TRUE(refused(body("2 2 1\n1 2 -1\n"), "line 3: the weight", {.weighted = true}));
  EXPECT_TRUE(refused(body("2 3 0\n"), "must be square", {.bipartite = false}));
  EXPECT_TRUE(refused(body("2000000000 2000000000 1\n1 1 1\n"), "too large for its 1 entries"));
  EXPECT_TRUE(refused(body("9000000000 9000000000 1\n"), "each size must be"));
  EXPECT_TRUE(refused(body("2000000000 2000000000 900000000000\n1 1 1\n"), "but holds 1"));
  EXPECT_TRUE(refused(market("coordinate complex general\n"), "\"complex\""));
  EXPECT_TRUE(fails_with("%%MatrixMarket", [] { graph_from("2 2 1\n1 2 1\n", {}, "a.mtx"); }));
}

TEST(Numpy, ReadsWhatNumpyAndScipyWrite) {
  for (const char* name : {"csr.npz", "csc.npz", "coo.npz", "weighted.npy", "dense.npy"}) {
    EXPECT_EQ(edges_of(numpy_fixture(name), kFull), "0>1=1.5 0>2=2 1>2=3 2>3=4 3>4=0.25") << name;
  }
  for (const char* name : {"edges.npy", "edge_index.npy"}) {
    EXPECT_EQ(edges_of(numpy_fixture(name), {.directed = true}), "0>1 0>2 1>2 2>3 3>4") << name;
  }
  EXPECT_EQ(edges_of(numpy_fixture("pecanpy.npz"), kFull), "b>a=0.25 c>b=4 d>c=3 é>c=2 é>d=1.5");
}

TEST(Numpy, ASmallSquareArrayNeedsItsFormat) {
  const std::string square = numpy_fixture("square.npy");
  EXPECT_TRUE(refused(square, "--format"));
  EXPECT_EQ(edges_of(square, {.format = io::GraphFormat::EdgeList}), "0-1 0-2");
  EXPECT_EQ(edges_of(square, {.format = io::GraphFormat::EdgeIndex}), "0-0 1-2");
  EXPECT_EQ(edges_of(square, {.format = io::GraphFormat::Matrix}), "0-1 1-1");
}

std::string npy_of(std::int64_t cols, const std::vector<int>& values) {
  return io::npy_header("<i4", std::array{std::ssize(values) / cols, cols})
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int));
}

TEST(Numpy, ARectangleHasTwoSidesUnlessItCouldListEdges) {
  EXPECT_EQ(graph_from(npy_of(6, std::vector(30, 1))).data.left_nodes, 5);
  EXPECT_TRUE(refused(npy_of(4, std::vector(40, 1)), "--format"));
}

TEST(Numpy, TriplesNeedTheirTargetColumn) {
  const std::string triples = npy_of(3, {0, 0, 1, 1, 0, 2, 2, 1, 3, 3, 1, 4, 4, 0, 0});
  EXPECT_TRUE(refused(triples, "--target-column 3"));
  EXPECT_EQ(edges_of(triples, {.directed = true, .target_column = "3"}), "0>1 1>2 2>3 3>4 4>0");
}

TEST(TuFolder, NodeLabelsAreOneHotFromEachColumnsLeast) {
  const ScratchFolder folder;
  folder.write("X_A.txt", "1, 2\n2, 3\n");
  folder.write("X_graph_indicator.txt", "1\n1\n1\n");
  const auto expect = [&](const char* labels, int width, const std::vector<NodeId>& ones) {
    folder.write("X_node_labels.txt", labels);
    const Csr features = std::get<Csr>(io::read_tu_folder(folder / "", false).data.features);
    EXPECT_EQ(features.cols, width) << labels;
    EXPECT_EQ(features.indices, ones) << labels;
    EXPECT_EQ(features.offsets[1] * 3, ones.size()) << labels;
  };
  expect("-2\n1\n-1\n", 4, {0, 3, 1});
  expect("1, -1\n2, 1\n1, 0\n", 5, {0, 2, 1, 4, 0, 3});
  expect("1\n2\n1\n", 3, {1, 2, 1});
  EXPECT_TRUE(fails_with("one-hot features", [&] { expect("-9\n70000\n0\n", 0, {}); }));
}

TEST(Numpy, RefusesWhatItCannotRead) {
  EXPECT_TRUE(refused(numpy_fixture("objects.npy"), "Python objects"));
  EXPECT_TRUE(refused(numpy_fixture("dia.npz"), "tocsr()"));
  EXPECT_TRUE(refused(numpy_fixture("edges.npy").substr(0, 200), "declares 80 bytes"));
  EXPECT_TRUE(refused(numpy_fixture("csr.npz").substr(0, 500), "cut short"));
  std::string workbook = numpy_fixture("csr.npz");
  for (std::size_t at = 0; (at = workbook.find(".npy")) != std::string::npos;) {
    workbook.replace(at, 4, ".xml");
  }
  EXPECT_TRUE(refused(workbook, "spreadsheet as CSV"));
  const auto header = [](std::int64_t rows) {
    return io::npy_header("<i8", std::array<std::int64_t, 2>{rows, 2});
  };
  EXPECT_TRUE(refused(header(std::int64_t{1} << 40), "but holds 0"));
  EXPECT_TRUE(refused(header(std::int64_t{1} << 62), "impossible size"));
}

}  // namespace
}  // namespace hopvec::test
