#include "host/io/labels.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

const io::Names kNodes = {"a", "b", "c"};

io::NamedRows rows_from(std::string_view bytes, const io::NodeTableOptions& options = {}) {
  io::Input input = input_of("features", bytes);
  return io::read_rows(input, options);
}

io::Labels labels_from(std::string_view bytes, const io::NodeTableOptions& options = {}) {
  io::Input input = input_of("labels", bytes);
  return io::to_labels(io::read_labels(input, kNodes, options), kNodes);
}

Split split_from(std::string_view bytes) {
  io::Input input = input_of("split", bytes);
  return io::to_split(io::read_split(input, kNodes), kNodes, labels_from("a x\nb y\n").of_nodes);
}

std::string joined_graph(std::string_view graph, std::string_view features) {
  io::Input input = input_of("graph", graph);
  return spelled(io::build_graph(io::read_edges(input),
                                 [&](const io::Names&) { return rows_from(features); }));
}

TEST(Features, FollowTheirNamesInAnyLayout) {
  for (const char* text : {
           "b\t3\t4\na\t1\t2.5\n",
           "2 2\nb 3 4\na 1 2.5\n",
           "2 2\rb 3 4\ra 1 2.5\r",
           "id,x,Label,y,split\nb,3,0,4,test\na,1,1,2.5,train\n",
           "gene,x,y\nb,3,4\na,1,2.5\n",
           "x;ID;y\n3;b;4\n1;a;2,5\n",
           ",0,1\nb,3,4\na,1,2.5\n",
           ",x,y\nb,3,4\na,1,2.5\n",
           "node,0,1\nb,3,4\na,1,2.5\n",
           ",node,x,y\n0,b,3,4\n1,a,1,2.5\n",
           ",node,0,1\n0,b,3,4\n1,a,1,2.5\n",
       }) {
    const io::NamedRows rows = rows_from(text);
    EXPECT_EQ(rows.names, io::Names({"a", "b"})) << text;
    EXPECT_EQ(io::to_dense(rows.values).values, std::vector<float>({1, 2.5, 3, 4})) << text;
  }
}

TEST(Features, ColumnsThatPandasNumberedAreAHeader) {
  EXPECT_EQ(rows_from("gene,0,1,2,3\na,5,6,7,8\n").names, io::Names({"a"}));
}

TEST(Features, SparseRowsAreSortedAndRepeatsAddUp) {
  const io::NamedRows rows =
      rows_from("%%MatrixMarket matrix coordinate real general\n2 3 3\n2 3 1\n2 1 5\n2 3 2\n");
  const Csr& sparse = std::get<Csr>(rows.values);
  EXPECT_EQ(sparse.offsets, std::vector<std::int64_t>({0, 0, 2}));
  EXPECT_EQ(sparse.indices, std::vector<NodeId>({0, 2}));
  EXPECT_EQ(sparse.weights, std::vector<float>({5, 3}));
}

TEST(Features, BadTablesAreRefused) {
  EXPECT_TRUE(fails_with("\"a\" has two rows", [] { rows_from("a,1\na,2\n"); }));
  EXPECT_TRUE(fails_with("line 2: the value", [] { rows_from("a,1,2\nb,,2\n"); }));
  EXPECT_TRUE(fails_with("line 2: the value", [] { rows_from("a,1,2\nb,nan,2\n"); }));
  EXPECT_TRUE(fails_with("declares 3 vectors", [] { rows_from("3 2\na 1 2\n"); }));
  EXPECT_TRUE(fails_with("line 3", [] { rows_from("2 2\na 1 2\nb 1\n"); }));
}

TEST(Features, BringTheNodesThatHaveNoEdge) {
  EXPECT_EQ(joined_graph("1 4\n", numpy_fixture("weighted.npy")), "0 1-4 2 3");
  EXPECT_EQ(joined_graph("c a\n", "a,1\nb,2\nc,3\n"), "a-c b");
}

TEST(Features, AreNeverPairedWithOtherNames) {
  const std::string five_rows = numpy_fixture("weighted.npy");
  for (const char* graph : {"a b\n", "1 5\n", "01 2\n"}) {
    EXPECT_TRUE(fails_with("nodes \"0\" to \"4\"", [&] { joined_graph(graph, five_rows); }));
  }
  EXPECT_TRUE(fails_with("\"d\", but features has no row", [] { joined_graph("a d\n", "a,1\n"); }));
  EXPECT_TRUE(fails_with("a matrix of 2 nodes", [&] {
    joined_graph("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", five_rows);
  }));
}

TEST(Labels, AreReadByNameInAnyLayout) {
  for (const char* text : {
           "c\tbig cat\na\tdog\n",
           "Node,Label\nc,big cat\nb,\na,dog\n",
           "animal;kind\nc;big cat\na;dog\n",
           "class,pet\nbig cat,c\ndog,a\n",
           "class,id\nbig cat,c\ndog,a\n",
           ",id,age,class\n0,c,3,big cat\n1,a,4,dog\n",
           "Pets\n\nname,label\nc,big cat\na,dog\na,dog\n",
       }) {
    const io::Labels labels = labels_from(text);
    EXPECT_EQ(labels.classes, io::Names({"big cat", "dog"})) << text;
    EXPECT_EQ(labels.of_nodes.offsets, std::vector<std::int64_t>({0, 1, 1, 2})) << text;
    EXPECT_EQ(labels.of_nodes.indices, std::vector<NodeId>({1, 0})) << text;
  }
}

TEST(Labels, AFirstRowThatNamesANodeIsData) {
  EXPECT_EQ(labels_from("a,other\nb,1\nc,1\n").labelled_nodes, 3);
  EXPECT_EQ(labels_from("a,group\nb,x\n").labelled_nodes, 2);
}

TEST(Labels, NaIsMissingOnlyAmongNumbers) {
  EXPECT_EQ(labels_from("a,NaN\nb,1\nc,2\n").classes, io::Names({"1", "2"}));
  EXPECT_EQ(labels_from("a,NA\nb,EU\n").classes, io::Names({"EU", "NA"}));
}

TEST(Labels, ANodeMayHaveSeveral) {
  EXPECT_TRUE(labels_from("a 10\na 9\n").several_to_a_node());
  EXPECT_EQ(labels_from("a 10\na 9\n").classes, io::Names({"9", "10"}));
}

TEST(Labels, DoubtIsAnError) {
  const char* gephi = "Id,Label,modularity_class\na,Ann,1\nb,Bo,1\n";
  EXPECT_TRUE(fails_with("--label-column", [&] { labels_from(gephi); }));
  EXPECT_EQ(labels_from(gephi, {.value_column = "modularity_class"}).classes, io::Names({"1"}));
  EXPECT_TRUE(fails_with("line 2: \"z\" is not one of", [] { labels_from("a x\nz x\n"); }));
  EXPECT_TRUE(fails_with("line 1: \"z\" is not one of", [] { labels_from("z x\na x\n"); }));
  EXPECT_TRUE(fails_with("a row of its own", [] { labels_from("a 1\nb 1 2\nc 2\n"); }));
}

TEST(SplitFile, LeavesOutUnlabelledNodesAndRefusesLeaks) {
  const Split split = split_from("node,split\nb,Valid\na,train\nc,test\n");
  EXPECT_EQ(split.train, std::vector<NodeId>({0}));
  EXPECT_EQ(split.validation, std::vector<NodeId>({1}));
  EXPECT_TRUE(split.test.empty());
  EXPECT_TRUE(fails_with("in train on line 1", [] { split_from("a train\na test\n"); }));
  EXPECT_TRUE(fails_with("line 2: expected train", [] { split_from("a train\nb tset\n"); }));
  EXPECT_TRUE(fails_with("no labelled node is in train", [] { split_from("a test\n"); }));
}

}  // namespace
}  // namespace hopvec::test
