#include <fmt/format.h>

#include "host/io/features.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

struct Read {
  io::FeatureLayout layout;
  io::NamedRows rows;

  explicit Read(std::string_view bytes, const io::FeatureOptions& options = {}) {
    io::Input input = input_of("features", bytes);
    rows = io::read_features(input, {"0", "1", "2", "a", "b", "c"}, options, layout);
  }

  [[nodiscard]] std::string values() const {
    return fmt::format("{:g}", fmt::join(io::to_dense(rows.values).values, " "));
  }
};

/// `row` is a format of the node, its remainder by 3, and a fraction that differs in each.
std::string table(std::string header, std::string_view row, int rows = 40) {
  for (int node = 0; node < rows; ++node) {
    header += "\n" + fmt::format(fmt::runtime(row), node, node % 3, node + 0.5);
  }
  return header + "\n";
}

TEST(FeatureTables, HoldTruthValuesCategoriesAndGaps) {
  for (const char* text : {
           "id,plan,on,x\nb,pro,FALSE,\na,free,True,2.5\nc,,NA,?\n",
           "user;plan;on;x\nc;;;NaN\nb;pro;false;n/a\na;free;true;2,5\n",
           "a\tfree\t1\t2.5\nb\tpro\tFalse\tnull\nc\t\t\t-\n",
       }) {
    EXPECT_EQ(Read(text).values(), "1 0 1 2.5 0 1 0 nan 0 0 nan nan") << text;
  }
  EXPECT_EQ(Read("user,plan,on\na,free,True\nb,pro,False\n").values(), "1 0 1 0 1 0");
  EXPECT_EQ(Read(table("id,rooms", "{0},{1}") + "40,3+\n").layout.columns[0].categories,
            std::vector<std::string>({"0", "1", "2", "3+"}));
}

TEST(FeatureTables, ALongTableIsReadWholeBeforeItsColumnsAreJudged) {
  std::string text = table("id,x,late", "{0},{2},", 30'000);
  for (int node = 30'000; node < 30'100; ++node) text += fmt::format("{},1,w{}\n", node, node % 50);
  const Read read(text);
  const Csr& sparse = std::get<Csr>(read.rows.values);
  EXPECT_EQ(sparse.cols, 51);
  EXPECT_EQ(sparse.indices[sparse.offsets[30'001] - 1], 1);
  EXPECT_TRUE(fails_with("line 30102: column \"x\" holds numbers, and \"12kg\"",
                         [&] { Read(text + "30100,12kg,\n"); }));
}

TEST(FeatureTables, WhatIsNoFeatureIsRefusedByName) {
  EXPECT_TRUE(fails_with("column \"mail\" has 40 different texts",
                         [] { Read(table("id,x,mail", "{0},{1},u{0}@x.org")); }));
  EXPECT_TRUE(fails_with("not a finite number", [] { Read("id,x\na,1\nb,inf\n"); }));
  EXPECT_TRUE(fails_with("line 4: \"End\" has neither a value nor an edge",
                         [] { Read("id,x,y\na,1,2\nb,,\nEnd\n"); }));
  EXPECT_TRUE(fails_with("line 2: the row has 2 fields", [] { Read("a 1 2\nb 1\nc 1 2\n"); }));
  EXPECT_TRUE(fails_with("\"b\" has no value in column \"x\"",
                         [] { Read("id,x,y\na,1,1\nb,,2\n", {.scaled = false}); }));
}

TEST(FeatureTables, ALargeOffsetCostsNoDigits) {
  const char* text = "id,time,year\na,1700000000.5,2001\nb,1700000003,2002\n";
  EXPECT_EQ(Read(text).values(), "0 2001 2.5 2002");
  EXPECT_EQ(Read(text, {.scaled = false}).values(), "1.7e+09 2001 1.7e+09 2002");
  const io::FeatureOptions later{.trained = Read(text).layout};
  EXPECT_EQ(Read("id,time,year\na,1700000009,2003\n", later).values(), "8.5 2003");
}

TEST(FeatureTables, LabelsAndSplitsAreLeftOutWhateverTheirHeader) {
  for (const auto& [label_text, text] : {
           std::pair("a 1\nb 0\n", "id,y,x,fold\na,1.0,5,train\nb,0,6,test\nc,,7,\n"),
           {"a cat\nb dog\n", "id,x,pet\na,5,cat\nb,6,dog\nc,7,cat\n"},
           {"a True\nb False\n", "a,True,5\nb,False,6\nc,False,7\n"},
       }) {
    Read read(text);
    io::Input input = input_of("labels", label_text);
    const io::Names& nodes = read.rows.names;
    io::leave_out_labels(read.rows.values, read.layout,
                         io::to_labels(io::read_labels(input, nodes), nodes));
    EXPECT_EQ(read.values(), "5 6 7") << text;
    EXPECT_EQ(Read(text, {.trained = read.layout}).values(), "5 6 7") << text;
  }
}

TEST(FeatureTables, AModelFindsItsColumnsByName) {
  const io::FeatureOptions model{.trained = Read("id,x,plan\na,1,free\nb,2,pro\n").layout};
  const Read read("plan,id,more,x\npro,a,9,3\nteam,b,9,4\n", model);
  EXPECT_EQ(read.values(), "3 0 1 4 0 0");
  EXPECT_NE(read.rows.note.find("1 cell new to the model"), std::string::npos);
  EXPECT_EQ(Read("a,3,pro\nb,4,pro\n", model).values(), "3 0 1 4 0 1");
  EXPECT_TRUE(fails_with("lacks the column \"plan\"", [&] { Read("id,x,p\na,1,2\n", model); }));
}

TEST(PandasIndex, GivesWayToAColumnOfNodes) {
  for (const char* text : {
           ",user,x\n0,2,7\n1,0,5\n2,1,6\n",
           ",x,user_id\n0,7,2\n1,5,0\n2,6,1\n",
           ",x,user\n7,7,c\n8,5,a\n9,6,b\n",
           "Unnamed: 0,user,x\n0,2,7\n1,0,5\n2,1,6\n",
       }) {
    EXPECT_EQ(Read(text).values(), "5 6 7") << text;
    EXPECT_TRUE(Read(text).rows.note.starts_with("; nodes from column \"user")) << text;
  }
  const Read indexed(",count,x\n2,1,7\n0,1,5\n1,0,6\n");
  EXPECT_EQ(indexed.values(), "1 5 0 6 1 7");
  EXPECT_EQ(indexed.rows.note, "; nodes from the index in column 1");
  EXPECT_TRUE(fails_with("--node-column", [] { Read(",x,rank\n0,7,2\n1,5,0\n2,6,1\n"); }));
}

TEST(PandasIndex, GivesWayInLabelsToo) {
  const auto first_row = [](const char* text) {
    io::Input input = input_of("labels", text);
    const io::NodeValue row = io::read_labels(input, {"0", "1", "2"}).rows.at(0);
    return row.node + "=" + row.value;
  };
  EXPECT_EQ(first_row(",user,label\n0,2,1\n1,0,1\n2,1,0\n"), "2=1");
  EXPECT_EQ(first_row(",user,kind\n0,2,x\n1,0,x\n2,1,y\n"), "2=x");
  EXPECT_EQ(first_row(",age,label\n0,31,1\n1,40,1\n2,31,0\n"), "0=1");
  EXPECT_TRUE(
      fails_with("--node-column", [&] { first_row(",user,label\n0,2,x\n1,2,y\n2,1,x\n"); }));
}

}  // namespace
}  // namespace hopvec::test
