// How commands read their files: two sides, rows that count from 0 or 1, and the advice in errors.
#include <fmt/core.h>

#include <regex>
#include <set>
#include <sstream>

#include "host/io/rows.hpp"
#include "tests/cli/program.hpp"

namespace hopvec::test {
namespace {

class Reading : public Program {
 protected:
  /// Users and items 0 to 19. Each user has most of the items of its own parity.
  void write_ratings() const {
    std::string text = "userId,movieId\n";
    for (int user = 0; user < 20; ++user) {
      for (int item = user % 2; item < 20; item += 2) {
        if ((user + item) % 6 != 0) text += fmt::format("{},{}\n", user, item);
      }
    }
    folder.write("ratings.csv", text);
  }

  /// Twenty rings of three, in Matrix Market's rows 1 to 3, 4 to 6 and so on.
  void write_rings() const {
    std::string text = "%%MatrixMarket matrix coordinate pattern general\n60 60 60\n";
    for (int row = 0; row < 60; ++row) {
      text += fmt::format("{} {}\n", row + 1, row / 3 * 3 + (row + 1) % 3 + 1);
    }
    folder.write("g.mtx", text);
  }
};

/// Lines of what line(i) gives, for i from `first` to `last`.
template <typename Line>
std::string lines_of(int first, int last, const Line& line) {
  std::string text;
  for (int index = first; index <= last; ++index) text += line(index) + '\n';
  return text;
}

TEST_F(Reading, TablesAndOutputsNameEachSide) {
  write_ratings();
  const std::string graph = " --input ratings.csv --bipartite ";
  EXPECT_TRUE(fails("hopvec info --input ratings.csv", 1, "--no-bipartite"));
  EXPECT_EQ(succeed("hopvec info --input ratings.csv --no-bipartite --json")["nodes"], 20);
  EXPECT_EQ(succeed("hopvec info --json" + graph)["right_nodes"], 20);
  const std::string embed = "hopvec embed --dimensions 4 --num-walks 1 --walk-length 5" + graph;
  succeed(embed + "--output z.csv");
  const io::Names names = io::read_rows(folder / "z.csv").names;
  EXPECT_EQ(names.size(), 40);
  EXPECT_EQ(names[1], "left:1");
  EXPECT_EQ(names[21], "right:1");
  EXPECT_EQ(succeed(embed + "--output again --init z.csv --json")["initialized_nodes"], 40);

  folder.write("x", lines_of(0, 20, [](int id) {
                 return fmt::format("left:{0},{1},0\nright:{0},0,{1}", id, id % 2);
               }));
  folder.write("y", lines_of(0, 19, [](int id) { return fmt::format("right:{},{}", id, id % 2); }));
  const std::string train = "hopvec train --method sage --labels y --features x --json" + graph;
  const Outcome trained = succeed(train);
  EXPECT_EQ(trained["nodes"], 42);
  EXPECT_EQ(trained["test_accuracy"], 1);
  folder.write("x", folder.read("x") + "7,1,1\n");
  EXPECT_TRUE(fails(train, 1, "\"7\" must start with \"left:\" or \"right:\""));
}

TEST_F(Reading, NegativeLinksCrossTheSides) {
  write_ratings();
  const std::string evaluate =
      "hopvec evaluate --task link --input ratings.csv --bipartite --dimensions 4 --num-walks 1 "
      "--walk-length 5 --save-split pairs --test-negatives ";
  const int apart =
      400 -
      static_cast<int>(succeed("hopvec info --input ratings.csv --bipartite --json")["edges"]);
  succeed(evaluate + std::to_string(apart));
  std::istringstream rows(folder.read("pairs"));
  std::set<std::pair<std::string, std::string>> pairs;
  for (std::string a, b, part; rows >> a >> b >> part; pairs.emplace(a, b)) {
    EXPECT_TRUE(a.starts_with("left:") && b.starts_with("right:")) << a << ' ' << b;
  }
  EXPECT_EQ(pairs.size(), 400);
  EXPECT_TRUE(fails(evaluate + std::to_string(apart + 1), 1, "pairs have no edge"));
}

TEST_F(Reading, ATableBesideMatrixMarketSaysWhereItStarts) {
  write_rings();
  const auto parity = [](int row) { return (row - 1) / 3 % 2; };
  const auto label = [&](int row) { return fmt::format("{},{}", row, parity(row)); };
  folder.write("x.mtx", "%%MatrixMarket matrix coordinate real general\n60 2 60\n" +
                            lines_of(1, 60, [&](int row) {
                              return fmt::format("{} {} 1", row, 1 + parity(row));
                            }));
  folder.write("some", lines_of(1, 57, label));
  folder.write("all", lines_of(1, 60, label));
  folder.write(
      "zero", lines_of(1, 57, [&](int row) { return fmt::format("{},{}", row - 1, parity(row)); }));
  const std::string train = "hopvec train --method sage --input g.mtx --json --features ";
  for (const char* files : {"x.mtx --labels some", "x.mtx --labels all", "all --labels zero"}) {
    EXPECT_TRUE(fails(train + files, 1, "--count-from 1 or --count-from 0")) << files;
  }
  EXPECT_EQ(succeed(train + "x.mtx --labels some --count-from 1")["test_accuracy"], 1);
  EXPECT_EQ(succeed(train + "x.mtx --labels zero")["test_accuracy"], 1);
  succeed(train + "x.mtx --labels some --count-from 0 --epochs 1");

  folder.write("z", "60 2\n" + lines_of(1, 60, [&](int row) {
                      return fmt::format("{} {} {}", row - 1, parity(row), 1 - parity(row));
                    }));
  const std::string evaluate = "hopvec evaluate --embeddings z --labels all --json";
  EXPECT_TRUE(fails(evaluate, 1, "--count-from 1"));
  EXPECT_EQ(succeed(evaluate + " --count-from 1 --repeats 1")["micro_f1"], 1);
}

TEST_F(Reading, ALabelledHashtagIsNoComment) {
  folder.write("z", "5 1\n#a 0\n#b 0\nc 1\nd 1\ne 1\n");
  folder.write("y", "#a\tt\nc\tu\nd\tu\ne\tu\n#b\tt\n");
  const Outcome scored = succeed("hopvec evaluate --embeddings z --labels y --json");
  EXPECT_EQ(scored["train_nodes"] + scored["test_nodes"], 5);
}

// Two faulty tables take the place of each file of each command. Any flag that the error names
// must be accepted, and some such flag must change what is said about that file.
TEST_F(Reading, EveryFlagThatAnErrorRecommendsAppliesToItsFile) {
  folder.write("e", "a b\nb c\n");
  folder.write("x", "a,1\nb,2\nc,3\n");
  folder.write("y", "a,p\nb,p\nc,q\n");
  const std::string train = "train --method sage --epochs 1 --input e ";
  const std::string embed = "embed --dimensions 1 --num-walks 1 --input e --output z ";
  const std::vector<std::string> commands = {
      "info --input f",
      "walk --input f --output z",
      "evaluate --task link --input f",
      "evaluate --task link --method sage --input e --features f",
      "evaluate --embeddings f --labels y",
      "evaluate --embeddings x --labels f",
      "evaluate --embeddings x --labels y --split f",
      "neighbors --embeddings f --node a",
      "plot --embeddings f --output z.svg",
      "plot --embeddings x --labels f --output z.svg",
      embed + "--init f",
      embed + "--subgraphs f",
      embed + "--method sage --features f",
      train + "--features f --labels y",
      train + "--features x --labels f",
      train + "--features x --labels y --split f",
      "train --method gin --input e --features x --labels y --subgraphs f"};
  const std::regex flag("--[a-z-]+");
  int followed = 0;
  const std::vector<const char*> tables = {"a,1\n#t,2\nb,3\n", "a,1\na,2\n",
                                           "a,1;2x\nb,3;4x\n", "a,1\n\"b,2\n",
                                           "a|1\nb|2\n",       "name,node1,node2\nnode1,name,x\n"};
  for (std::size_t table = 0; table < tables.size(); ++table) {
    folder.write("f", tables[table]);
    for (std::size_t index = table % 3; index < commands.size(); index += 3) {
      const std::string command = commands[index] + (index == 0 ? "" : " --device cpu");
      const std::string said = run("hopvec " + command).err;
      const std::size_t start = said.find("error: f");
      if (start == std::string::npos) continue;
      const std::string error = said.substr(start);
      SCOPED_TRACE(fmt::format("{}\n{}{}", command, tables[table], error));
      bool helped = !std::regex_search(error, flag);
      for (std::sregex_iterator at(error.begin(), error.end(), flag); at != std::sregex_iterator();
           ++at) {
        const std::string name = at->str();
        const char* value = name.ends_with("delimiter") ? "'|'"
                            : name.ends_with("column")  ? "2"
                            : name == "--format"        ? "adjlist"
                                                        : "";
        const Outcome again = run(fmt::format("hopvec {} {} {}", command, name, value));
        EXPECT_NE(again.status, 2) << again.err;
        helped = helped || !again.err.ends_with(error);
        ++followed;
      }
      EXPECT_TRUE(helped);
    }
  }
  EXPECT_GT(followed, 20);
  EXPECT_TRUE(fails("hopvec plot --embeddings x --output z --labels-header", 2, "needs --labels"));
}

}  // namespace
}  // namespace hopvec::test
