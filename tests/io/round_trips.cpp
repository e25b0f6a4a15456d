// Seeded properties: what is written is read back, and damaged files fail cleanly.
#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "host/io/embedding_file.hpp"
#include "host/io/name_table.hpp"
#include "host/io/rows.hpp"
#include "tests/fuzz/readers.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

using Pieces = std::vector<std::string>;

const Pieces kPlain = {"a", "B", "0", "1", "7", "é",  "語", "😀", "-", "=",    "+",
                       "@", "'", ".", ",", ";", "\"", "#",  "%", "{", "node", "source"};
const Pieces kBlank = {" ", "\t", "\n"};

io::Names random_names(std::mt19937& random, bool blanks) {
  io::NameCollector names;
  for (int name = 0; name < 20; ++name) {
    std::string text;
    for (unsigned length = 1 + random() % 3; length > 0; --length) {
      const Pieces& pieces = blanks && random() % 5 == 0 ? kBlank : kPlain;
      text += pieces[random() % pieces.size()];
    }
    names.key(text);
  }
  return names.finish();
}

HostMatrix<> random_vectors(std::mt19937& random, std::int64_t rows) {
  auto vectors = HostMatrix<>::zeros(rows, 1 + random() % 5);
  for (float& value : vectors.values) {
    value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!std::isfinite(value)) value = 0;
  }
  return vectors;
}

std::string in_quotes(const std::string& name) {
  std::string text = "\"";
  for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
  return text + '"';
}

TEST(RoundTrip, EmbeddingsKeepTheirNamesAndBitsInEveryFormat) {
  const ScratchFolder folder;
  for (unsigned seed = 0; seed < 40; ++seed) {
    for (const std::string file :
         {"z.emb", "z.emb.gz", "z.bin", "z.npy", "z.npz", "z.csv", "z.tsv"}) {
      SCOPED_TRACE(fmt::format("{}, seed {}", file, seed));
      std::mt19937 random(seed);
      const io::Names names = random_names(random, file == "z.csv" || file == "z.npz");
      const HostMatrix<> vectors = random_vectors(random, std::ssize(names));
      io::EmbeddingFile(folder / file, io::embedding_format_of(file)).write(names, vectors);
      const io::NamedRows read = io::read_rows(folder / file);
      ASSERT_EQ(read.names, names);
      ASSERT_EQ(io::to_dense(read.values).values, vectors.values);
    }
  }
}

TEST(RoundTrip, QuotedTablesOfAnyNamesGiveTheirEdges) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const io::Names names = random_names(random, true);
    const char delimiter = ",;\t"[random() % 3];
    const char* line_end = std::array{"\n", "\r\n", "\r"}[random() % 3];
    std::string text =
        fmt::format("{}From{}To{}", random() % 2 == 0 ? "\xEF\xBB\xBF" : "", delimiter, line_end);
    std::vector<std::pair<std::string, std::string>> written(1 + random() % 30);
    for (auto& [source, target] : written) {
      source = names[random() % names.size()];
      target = names[random() % names.size()];
      text += in_quotes(source) + delimiter + in_quotes(target) + line_end;
      if (random() % 8 == 0) text += line_end;
    }
    io::Input input = input_of("file", text);
    const io::NamedEdges read = io::read_edges(input);
    ASSERT_EQ(read.list.sources.size(), written.size()) << text;
    for (std::size_t edge = 0; edge < written.size(); ++edge) {
      ASSERT_EQ(std::pair(read.names[read.list.sources[edge]], read.names[read.list.targets[edge]]),
                written[edge])
          << text;
    }
  }
}

TEST(RoundTrip, ALargeFileIsTheSameGraphShuffledAndCompressed) {
  std::mt19937 random(1);
  std::vector<std::string> lines(30000);
  std::set<std::string> names;
  for (std::string& line : lines) {
    const auto source = names.insert(std::to_string(random() >> random() % 32)).first;
    const auto target = names.insert(fmt::format("n{}", random() % 5000)).first;
    line = fmt::format("{}\t{}\n", *source, *target);
  }
  const ScratchFolder folder;
  const auto written = [&](const char* file) {
    io::Output out(folder / file);
    for (const std::string& line : lines) out.write(line);
    out.commit();
    return io::read_graph(folder / file);
  };
  const io::NamedGraph plain = written("edges");
  EXPECT_EQ(std::set(plain.names.begin(), plain.names.end()), names);
  EXPECT_TRUE(std::ranges::is_sorted(plain.names, io::name_less));
  std::ranges::shuffle(lines, random);
  EXPECT_TRUE(spelled(written("edges.gz")) == spelled(plain));

  std::string packed = folder.read("edges.gz");
  folder.write("short.gz", packed.substr(0, packed.size() - 3));
  EXPECT_TRUE(fails_with("cut short", [&] { io::read_graph(folder / "short.gz"); }));
  packed[packed.size() - 6] ^= 1;
  folder.write("bad.gz", packed);
  EXPECT_TRUE(fails_with("corrupt", [&] { io::read_graph(folder / "bad.gz"); }));
}

TEST(RoundTrip, DamagedFilesAreReadSoundlyOrRefused) {
  std::mt19937 random(2);
  int read = 0;
  int tried = 0;
  for (const std::string& whole :
       {numpy_fixture("csc.npz"), numpy_fixture("weighted.npy"), numpy_fixture("dense.npy"),
        std::string("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1\n3 2 .5\n"),
        std::string("# x\nsource,target,weight\n\"a\",b,1\nb,c,2\n"),
        std::string("2 1\na 1\nb 2\n")}) {
    for (int attempt = 0; attempt < 200; ++attempt, tried += kFuzzedReaders) {
      std::string bytes = whole;
      bytes[random() % bytes.size()] = whole[random() % whole.size()];
      if (attempt % 4 == 0) bytes.resize(random() % bytes.size());
      read += try_every_reader(bytes, static_cast<std::uint8_t>(random()));
    }
  }
  EXPECT_GT(read, 0);
  EXPECT_LT(read, tried);
}

TEST(EmbeddingFile, RefusesANameThatItCannotHoldAndLeavesNoFile) {
  const ScratchFolder folder;
  const auto refuses = [&](const char* file, const char* name) {
    return fails_with(".csv", [&] {
      io::EmbeddingFile(folder / file, io::embedding_format_of(file)).check({name});
    });
  };
  EXPECT_TRUE(refuses("z.emb", "New York"));
  EXPECT_TRUE(refuses("z.bin", "New York"));
  EXPECT_TRUE(refuses("z.tsv", "a\tb"));
  EXPECT_TRUE(refuses("z.npy", "a\nb"));
  EXPECT_TRUE(refuses("z.npz", "caf\xE9"));
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST(EmbeddingFile, KeepsFormulasAsTextInCsv) {
  EXPECT_EQ(io::csv_field("=1+1"), "'=1+1");
  EXPECT_EQ(io::csv_field("@SUM(A1,A2)"), "\"'@SUM(A1,A2)\"");
  EXPECT_EQ(io::csv_field("-1+1"), "'-1+1");
  EXPECT_EQ(io::csv_field("-1"), "-1");
  EXPECT_EQ(io::csv_field("'tis"), "'tis");
}

}  // namespace
}  // namespace hopvec::test
