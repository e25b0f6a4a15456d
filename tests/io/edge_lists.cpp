#include <cstring>
#include <random>

#include "host/io/lines.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

using namespace std::string_view_literals;

const io::GraphOptions kWeighted{.weighted = true};

bool says(std::string_view bytes, std::string_view words) {
  return graph_from(bytes).summary.find(words) != std::string::npos;
}

TEST(EdgeList, RowsOfBareNumbersReadAsQuotedOnesDo) {
  std::mt19937 random(1);
  const auto name = [&] {
    std::string digits(1 + random() % 10, '0');
    for (char& digit : digits) digit = static_cast<char>('0' + random() % 10);
    return random() % 50 == 0 ? digits + ":/\xFF"[random() % 3] : digits;
  };
  for (const char* format : {"{} {}\n", "{}\t{}\r\n", "{},{}\r", "{};{}\n"}) {
    std::string bare;
    std::string quoted;
    for (int row = 0; row < 9000; ++row) {
      const std::string source = row < 2 ? "1" : name();
      const std::string target = row < 2 ? "2" : name();
      bare += fmt::format(fmt::runtime(format), source, target);
      quoted += fmt::format("\"{}\",\"{}\"\n", target, source);
    }
    EXPECT_TRUE(edges_of(bare, {.directed = true, .source_column = "2", .target_column = "1"}) ==
                edges_of(quoted, {.directed = true}));
    EXPECT_TRUE(refused(bare + "7\n" + bare, "line 9001"));
  }
}

TEST(EdgeList, AnEdgeThatLooksLikeAHeaderOfNumbersIsKept) {
  EXPECT_EQ(edges_of("0,1\n0,1\n1,2\n", {.text = {.header = true}}), "0-1 1-2");
}

TEST(EdgeList, ExportsOfNumberedNodesGiveOneGraph) {
  for (const char* text : {
           "1 2\n2 10\n10 7\n",
           "1\t2\r\n2\t10\r\n10 7",
           "1,2\r2,10\r10,7\r",
           "# Nodes: 4, Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t10\n10\t7\n",
           "% sym unweighted\n% 3 4 4\n1 2 1 900\n2 10 1 901\n10 7 1 902\n",
           "#a b\n1 2\n#5 6\n2 10 # a remark\n10 7\n",
           "\xEF\xBB\xBF\"1\",\"2\"\n\n,\n 2 , 10 ,\n10,7\n",
           "  1   2\n  2 \t10\n 10   7 \n",
           "1 2 {}\n2 10 {'weight': 1, 'x': 2}\n10 7 {'a': 1, 'b': 2}\n",
           "1\t2\n2\t10\n10\t7\n",
           "user,friend\n1,2\n2,10\n10,7\n",
           "My graph, exported\n\nuser;friend\n1;2\n2;10\n10;7\n",
           "My graph\t\n\t\n1\t2\n2\t10\n10\t7\n",
           ",0,1\n0,1,2\n1,2,10\n2,10,7\n",
           ",a,b\n0,1,2\n1,2,10\n2,10,7\n",
           ",,\n,1,2\n,2,10\n,10,7\n",
           "sep=|\n1|2\n2|10\n10|7\n",
           "id_1,id_2\n1,2\nid_1,id_2\n2,10\n10,7\n",
           "\"from\" \"to\"\n\"1\" \"2\"\n\"2\" \"10\"\n\"10\" \"7\"\n",
       }) {
    EXPECT_EQ(edges_of(text), "1-2 2-10 7-10") << text;
  }
}

TEST(EdgeList, WellKnownNamesChooseTheColumns) {
  for (const char* text : {
           "Source,Target,Type,Id,Label,Weight\na,b,Directed,0,,2\nb,c,Directed,1,,3\n",
           "WEIGHT;TARGET;SOURCE\n2;b;a\n3;c;b\n",
           ",src,dst,weight\n0,a,b,2\n1,b,c,3\n",
           ":START_ID(P),weight:float,:END_ID(P),:TYPE\na,2,b,X;Y\nb,3,c,X;Y\n",
           "Friends in 2020\n\nFrom\tTo\tWeight\na\tb\t2\nb\tc\t3\n",
           "Node 1,Node 2,count\na,b,2\nb,c,3\n",
           "#source,target,weight\na,b,2\nb,c,3\n",
           "gene,partner,score\na,b,2\nb,c,3\n",
       }) {
    EXPECT_EQ(edges_of(text, {.directed = true, .weighted = true}), "a>b=2 b>c=3") << text;
  }
}

TEST(EdgeList, FlagsChooseColumnsAndOverruleTheHeader) {
  const char* text = "kind,Who,whom,n\nx,a,b,2\ny,b,c,3\n";
  EXPECT_EQ(edges_of(text, {.source_column = "who", .target_column = "3", .weight_column = "n"}),
            "a-b=2 b-c=3");
  EXPECT_TRUE(refused(text, "the columns: \"kind\", \"Who\"", {.source_column = "whose"}));
  EXPECT_EQ(edges_of("from to\nx y\n", {.text = {.header = false}}), "from-to x-y");
  EXPECT_EQ(edges_of("p,q\nx,y\n", {.text = {.header = true}}), "x-y");
  EXPECT_EQ(edges_of("a,b|c\n", {.text = {.delimiter = '|'}}), "a,b-c");
}

TEST(EdgeList, NamesAreKeptExactly) {
  EXPECT_EQ(edges_of("7 007\n7 7.0\n7 -7\n7 +7\n"), "7-+7 7--7 7-007 7-7.0");
  EXPECT_EQ(edges_of("99999999999999999999 134217728\n134217727 134217728\n"),
            "134217727-134217728 134217728-99999999999999999999");
  EXPECT_EQ(edges_of("New York\tSmith, J\nNA\tna\n"), "NA-na New York-Smith, J");
  EXPECT_EQ(edges_of("\"a,\"\"b\"\"\",\" c\nd\"\n"), " c\nd-a,\"b\"");
  EXPECT_EQ(edges_of("\"a b\n", {.text = {.quotes = false}}), "\"a-b");
}

TEST(EdgeList, RowsOfHashtagsAreNotDropped) {
  EXPECT_EQ(edges_of("#a #b\n#b c\n"), "#a-#b #b-c");
  EXPECT_EQ(edges_of("source,target\n#a,b\nb,c\n"), "#a-b b-c");
  EXPECT_TRUE(refused("x y\n#a b\n", "line 2: \"#a\" may start a comment or be a name"));
  EXPECT_TRUE(refused("1 2\n#tag 2\n", "--no-comments"));
  EXPECT_EQ(edges_of("x y\n#a b\n", {.text = {.comments = false}}), "#a-b x-y");
  EXPECT_EQ(edges_of("x y\n#a b\n", {.text = {.comments = true}}), "x-y");
  EXPECT_EQ(edges_of("# made, today\nx,y\n"), "x-y");
}

TEST(EdgeList, AmbiguityNamesTheFlagThatSettlesIt) {
  EXPECT_TRUE(refused("node1 node2\nnode2 node3\n", "--header or --no-header"));
  EXPECT_TRUE(refused("a b\nfrom to\nc d\n", "--header or --no-header"));
  EXPECT_TRUE(refused("a,b;c\nd,e;f\n", "--delimiter"));
  EXPECT_TRUE(refused("a knows b\nb knows c\n", "--source-column"));
  EXPECT_TRUE(refused("id,u,v\n0,5,6\n1,6,7\n", "--source-column"));
  EXPECT_TRUE(refused("user,rating,item\n1,5,6\n2,4,7\n", "--source-column"));
  EXPECT_TRUE(refused("w,u,v\n0.5,5,6\n1,6,7\n", "--source-column"));
  EXPECT_TRUE(refused(",a,b\na,0,1\nb,1,0\n", "--source-column"));
  EXPECT_TRUE(refused("0,1,0,0,1\n1,0,1,0,0\n", "--source-column"));
  EXPECT_TRUE(refused("1 2\n2 3 4 5\n3 4\n", "line 2: the row has 4 fields"));
  EXPECT_TRUE(refused("source,target\na,b\nSmith, J,c\n", "line 3: the row has 3 fields"));
}

TEST(EdgeList, AFirstRowOfTextIsAnEdgeIfItsNamesRecur) {
  EXPECT_EQ(edges_of("hub rim\nhub 1\nhub 2\n"), "1-hub 2-hub hub-rim");
}

TEST(EdgeList, BadRowsNameTheirLine) {
  EXPECT_TRUE(refused("a,b\n\nc\nd,e\n", "file, line 3: the target is missing"));
  EXPECT_TRUE(refused("a,b\n,c\n", "line 2: the source is missing"));
  EXPECT_TRUE(refused("a,b\nc,d\n\"e,f\ng,h\n", "line 3: a quoted field is not closed"));
  EXPECT_TRUE(refused("a\0 \0b\0\n\0"sv, "UTF-16"));
  for (const char* empty : {"", "\n\n", "# nothing\n", "source,target\n"}) {
    EXPECT_TRUE(refused(empty, "holds no edges")) << empty;
  }
}

TEST(EdgeList, BadWeightsNameTheirLine) {
  for (const char* weight : {"-1", "NaN", "inf", "1e39", "1e-60", "3E-400", "heavy", "1,234"}) {
    EXPECT_TRUE(refused(fmt::format("1 2 1\n2 3 {}\n", weight), "line 2: the weight", kWeighted));
  }
  EXPECT_TRUE(refused("1 2\n", "no column of weights", kWeighted));
  EXPECT_TRUE(refused("1 2 0\n2 3 0.0e-12\n", "every edge weighs 0", kWeighted));
  EXPECT_EQ(edges_of("1 2 -1\n", {.weighted = true, .negative_weights = true}), "1-2=-1");
}

TEST(EdgeList, ReadsOneDecimalMarkAFile) {
  EXPECT_EQ(edges_of("a;b;1,5\nb;c;2,125\n", kWeighted), "a-b=1.5 b-c=2.125");
  EXPECT_EQ(edges_of("1\t2\t1,5\n", kWeighted), "1-2=1.5");
  EXPECT_TRUE(refused("a;b;1,5\nb;c;1.000\n", "line 2", kWeighted));
}

TEST(EdgeList, DuplicatesKeepTheLargestWeightInAnyOrder) {
  EXPECT_EQ(edges_of("a b 1\nb a 3\n", kWeighted), "a-b=3");
  EXPECT_EQ(edges_of("b a 3\na b 1\n", kWeighted), "a-b=3");
  EXPECT_EQ(edges_of("b a 3\na b 1\n", {.directed = true, .weighted = true}), "a>b=1 b>a=3");
}

TEST(EdgeList, TheSummarySaysWhatWasReadAndWhatWasNot) {
  EXPECT_EQ(graph_from("1 2 5\n2 1 5\n3 3 1\n").summary,
            "file: 3 nodes, 2 undirected edges, 1 duplicate merged, 1 self-loop; column 3 unused "
            "(--weighted reads it as weights)");
  EXPECT_TRUE(says("u,v\n1,2\n", "header on line 1"));
  EXPECT_TRUE(says("who,whom\na,b\nb,c\n", "\"who\" to \"whom\", read as an edge"));
  EXPECT_TRUE(says("1,2\n2,3\nTotal,3\n", "such as \"Total\""));
  EXPECT_TRUE(says("1.0,2.0\n", "kept as they are written"));
}

TEST(EdgeList, TwoSidesKeepTheirNamesApart) {
  const char* apart = "left:1-right:1 left:1-right:2 left:10-right:1 left:2-right:10";
  EXPECT_EQ(edges_of("1 1\n1 2\n2 10\n10 1\n", {.bipartite = true}), apart);
  EXPECT_EQ(edges_of("% bip unweighted\r\n% 4 3 3\r\n1 1\n1 2\n2 10\n10 1\n"), apart);
  EXPECT_EQ(graph_from("%bip\n1 1\n1 2\n").data.left_nodes, 1);
  EXPECT_EQ(edges_of("% bip\n1 1\n1 2\n", {.bipartite = false}), "1-1 1-2");
  EXPECT_EQ(edges_of("% bipolar\n1 2\n"), "1-2");
  EXPECT_EQ(edges_of("a a b\nb\n", {.format = io::GraphFormat::AdjacencyList, .bipartite = true}),
            "left:a-right:a left:a-right:b left:b");
}

TEST(EdgeList, AHeaderOfTwoKindsOverSharedNamesNeedsAFlag) {
  for (const std::string header :
       {"userId,movieId", "user_id,item_id", "uid,iid", "USERID,MOVIEID", "author,paper",
        "drug,target", "User ID,Product ID", "source_user,target_item",
        "user_id:token,item_id:token", "id,movie_id", "product,product_category",
        ":START_ID(User),:END_ID(Movie)", "#user,item", "# user,item", "# user id,item id"}) {
    const std::string text = header + "\n1,2\n2,3\n";
    EXPECT_TRUE(refused(text, "name \"2\"; pass --bipartite")) << header;
    EXPECT_EQ(edges_of(text, {.bipartite = false}), "1-2 2-3") << header;
    EXPECT_EQ(graph_from(text, {.bipartite = true}).names.size(), 4) << header;
    EXPECT_EQ(edges_of(header + "\n1,3\n2,3\n"), "1-3 2-3") << header;
  }
  EXPECT_TRUE(refused("user_id,item_id\na,b\nb,c\n", "--bipartite"));
  EXPECT_EQ(edges_of("user,item\na,a\n", {.bipartite = true}), "left:a-right:a");
  for (const std::string header : {"FromNodeId,ToNodeId",
                                   "fromnodeid,tonodeid",
                                   "startid,endid",
                                   "sourcenode,targetnode",
                                   "srcid,dstid",
                                   "u,v",
                                   "user1,user2",
                                   "Gene A,Gene B",
                                   "from_user,to_user",
                                   "fromuser,touser",
                                   "follower,followee",
                                   "payer,payee",
                                   "citing,cited",
                                   "paper_id,cited_paper_id",
                                   "user_id,friend_id",
                                   "employee,manager",
                                   "sender,recipient",
                                   "origin,destination",
                                   "home_team,away_team",
                                   "numeric_id_1,numeric_id_2",
                                   "txId1,txId2",
                                   "SOURCE_SUBREDDIT,TARGET_SUBREDDIT",
                                   "# Karate club, weighted"}) {
    EXPECT_EQ(edges_of(header + "\n1,2\n2,3\n"), "1-2 2-3") << header;
  }
}

TEST(EdgeList, TriplesAreNotReadFromHeadToRelation) {
  std::string numbered;
  std::string ratings;
  for (int row = 0; row < 300; ++row) {
    numbered += fmt::format("{} {} {}\n", row % 100, row % 7, row * 13 % 100);
    ratings += fmt::format("{} {} {}\n", row % 100, row % 7, 1 + row % 5);
  }
  for (const std::string& text :
       {numbered, "h r t\n" + numbered, std::string("01\t_is_a\t02\n03\t_part_of\t04\n"),
        std::string("gene1,effect,gene2\n1,up,2\n"), std::string("e,relation,f\n1,0,2\n")}) {
    EXPECT_TRUE(refused(text, "--target-column 3")) << text;
  }
  EXPECT_TRUE(refused("2 0 3\n4 1 5\n6 0 7\n8 1 9\n10 0 11\n", "--target-column 3"));
  EXPECT_EQ(edges_of("1 is 2\n2 has 3\n", {.target_column = "3"}), "1-2 2-3");
  EXPECT_EQ(edges_of("1 rock 2\n", {.target_column = "2"}), "1-rock");
  EXPECT_EQ(edges_of("1 rock 2\n", kWeighted), "1-rock=2");
  EXPECT_EQ(edges_of("user,artist,plays\n1,Abba,2\n"), "1-Abba");
  EXPECT_EQ(graph_from(ratings).names.size(), 100);
  for (const char* text :
       {"head,relation,tail\na,is,b\n", "Subject\tPredicate\tObject\na\tis\tb\n"}) {
    EXPECT_EQ(edges_of(text, {.directed = true}), "a>b") << text;
  }
}

TEST(EdgeList, ALineOfCountsIsNoEdge) {
  for (const char* text :
       {"4 3\n0 1\n1 2\n2 3\n", "6 3\n0 1\n1 2\n2 3\n", "4\n0 1\n1 2\n2 3\n",
        "4 4 3\n0 1\n1 2\n2 3\n", "4 3\n0 1 5\n1 2 5\n2 3 5\n", "4 3\n0,1\n1,2\n2,3\n",
        "4 4 3\n0 1 5\n1 2 5\n2 3 5\n", "# a path\n4\n0 1\n1 2\n2 3\n"}) {
    EXPECT_TRUE(refused(text, "pass --header to skip")) << text;
    EXPECT_EQ(edges_of(text, {.text = {.header = true}}), "0-1 1-2 2-3") << text;
  }
  EXPECT_TRUE(refused("3 2\na b\nb c\n", "line 1: this row may count"));
  const char* commented = "# a path\n3 2\n0 1\n1 2\n";
  EXPECT_TRUE(refused(commented, "--header --comments"));
  EXPECT_TRUE(refused(commented, "--header --comments", {.text = {.header = true}}));
  EXPECT_EQ(edges_of(commented, {.text = {.header = true, .comments = true}}), "0-1 1-2");
  EXPECT_EQ(edges_of(commented, {.text = {.header = false}}), "0-1 1-2 2-3");
  EXPECT_EQ(edges_of("1 2\n2 3\n3 1\n"), "1-2 1-3 2-3");
  EXPECT_EQ(edges_of("3 4\n1 2\n2 3\n4 1\n"), "1-2 1-4 2-3 3-4");
}

TEST(EdgeList, AHeaderMayBeAComment) {
  const io::TextOptions header{.header = true};
  for (const char* text : {"#Pair ID\tFirst gene\tSecond gene\n7\t1\t2\n8\t2\t3\n",
                           "# Made today\n# Pair ID,First gene,Second gene\n7,1,2\n8,2,3\n",
                           "%\tPair\t\"First gene\"\t\"Second gene\"\np\t1\t2\nq\t2\t3\n"}) {
    EXPECT_EQ(edges_of(text, {.text = header, .source_column = "2", .target_column = "3"}),
              "1-2 2-3");
    EXPECT_EQ(edges_of(text, {.source_column = "first gene", .target_column = "Second gene"}),
              "1-2 2-3");
  }
  for (const char* name : {"p", "#p"}) {
    EXPECT_EQ(
        edges_of("#p q\nx y\n", {.directed = true, .source_column = "q", .target_column = name}),
        "y>x");
  }
  EXPECT_EQ(edges_of("# FromNodeId\tToNodeId\n1\t2\n", {.text = header}), "1-2");
  EXPECT_EQ(edges_of("Title\n\n#p,q\n1,2\n", {.text = header}), "1-2");
  EXPECT_EQ(edges_of("#tag\tuser\n#a\tb\nc\td\n", {.text = header}), "#a-b c-d");
  EXPECT_EQ(edges_of("# my graph\nuser friend\n1 2\n", {.text = header}), "1-2");
  EXPECT_EQ(edges_of("# u v time weight\n1 2 900 3\n", kWeighted), "1-2=3");
  const char* either = "# p q\nw x\ny z\n";
  EXPECT_TRUE(refused(either, "--no-comments or --comments", {.text = header}));
  EXPECT_EQ(edges_of(either, {.text = {.header = true, .comments = false}}), "w-x y-z");
  EXPECT_EQ(edges_of(either, {.text = {.header = true, .comments = true}}), "y-z");
}

TEST(EdgeList, WeightsComeFromTheAttributesOfNetworkx) {
  for (const char* row : {"{} {} {}\n", "{}\t{}\t{}\r\n", "{},{},{} \n"}) {
    const std::string text =
        fmt::format(fmt::runtime(row), "a", "b", "{'weight': 3, 'km': 7}") +
        fmt::format(
            fmt::runtime(row), "b", "c",
            R"({'by': "O'Neil, 'weight': 9}", 'x': {'weight': 8}, 'weight': np.float64(0.5)})") +
        fmt::format(fmt::runtime(row), "c", "d", "{}");
    EXPECT_EQ(edges_of(text, kWeighted), "a-b=3 b-c=0.5 c-d=1") << text;
    EXPECT_EQ(edges_of(text, {.weight_column = "km"}), "a-b=7 b-c=1 c-d=1") << text;
    EXPECT_TRUE(says(text, "\"weight\" unused")) << text;
  }
  EXPECT_TRUE(refused("a b {'km': 3}\n", "--weight-column names", kWeighted));
  for (const char* weight : {"-1}", "None}", "nan}", "1e-60}", "3"}) {
    EXPECT_TRUE(refused(fmt::format("a b {{}}\nb c {{'weight': {}\n", weight), "line 2", kWeighted))
        << weight;
  }
}

TEST(EdgeList, OtherFormatsAreNamed) {
  for (const char* json : {"{\n \"nodes\": []}", "[{\"source\": 1, \"target\": 2}]",
                           "[[1, 2],\n[2, 3]]", "[1, 2]\n[2, 3]\n", "[[\"a\", \"b\"]]"}) {
    EXPECT_TRUE(refused(json, "this is JSON")) << json;
  }
  EXPECT_TRUE(refused("PAR1\x15\x04\x15\0"sv, "this is Parquet"));
  EXPECT_EQ(edges_of("PAR1 PAR2\n"), "PAR1-PAR2");
  EXPECT_EQ(edges_of("[[1999]] {b}\n"), "[[1999]]-{b}");
}

TEST(AdjacencyList, KeepsANodeWithNoNeighbours) {
  const io::GraphOptions options{.format = io::GraphFormat::AdjacencyList};
  EXPECT_EQ(edges_of("1 2\n3\n", options), "1-2 3");
  EXPECT_EQ(edges_of("#prog -x\n# GMT\n# \na b c\nb c\nc\n",
                     {.format = options.format, .text = {.comments = true}}),
            "a-b a-c b-c");
  EXPECT_EQ(edges_of("#prog -x\n# GMT\n# \n1 2 3\n2 3\n3\n", options), "1-2 1-3 2-3");
  EXPECT_EQ(spelled(graph_from("a,b,c\nd\n", {}, "x.adjlist.gz")), "a-b a-c d");
}

TEST(Lines, AnEndlessLineIsRefused) {
  std::size_t given = 0;
  io::Input input("endless", [&](std::span<char> bytes) {
    std::memset(bytes.data(), 'x', bytes.size());
    given += bytes.size();
    return bytes.size();
  });
  EXPECT_TRUE(fails_with("line 1: the line is longer than 64 MiB", [&] { io::read_edges(input); }));
  EXPECT_LT(given, io::kLongestLine + (1 << 20));
}

TEST(Lines, LineEndsAreCountedOnceWhereverTheBufferEnds) {
  for (const std::string end : {"\r\n", "\r"}) {
    for (std::size_t length = 65530; length < 65540; ++length) {
      const std::string text = std::string(length, 'x') + end + "y" + end;
      io::Input input = input_of("file", text);
      io::Lines lines(input);
      std::string_view line;
      EXPECT_TRUE(lines.next(line) && line.size() == length);
      EXPECT_TRUE(lines.next(line) && line == "y");
      EXPECT_FALSE(lines.next(line));
    }
  }
}

}  // namespace
}  // namespace hopvec::test
