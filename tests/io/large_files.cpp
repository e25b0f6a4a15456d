// Files that are read and written in many pieces give what one pass over them would.
#include <omp.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "host/io/embedding_file.hpp"
#include "host/io/labels.hpp"
#include "host/io/numpy.hpp"
#include "host/runtime/pieces.hpp"
#include "tests/io/reading.hpp"

namespace hopvec::test {
namespace {

class LargeFiles : public ::testing::Test {
 protected:
  void SetUp() override { omp_set_num_threads(3); }
  void TearDown() override { omp_set_num_threads(threads_); }

 private:
  int threads_ = omp_get_max_threads();
};

/// Row i is on line i + 1.
template <typename Row>
std::string rows_of(int count, const Row& row) {
  std::string text;
  for (int index = 0; index < count; ++index) text += row(index) + '\n';
  return text;
}

std::string npy_of(std::int64_t rows, std::int64_t cols, const std::vector<float>& values) {
  return io::npy_header("<f4", std::array{rows, cols})
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

io::NamedRows rows_from(std::string_view bytes) {
  io::Input input = input_of("file", bytes);
  return io::read_rows(input);
}

TEST_F(LargeFiles, PiecesAreFinishedInOrderUpToTheFirstFailure) {
  for (const bool in_finishing : {false, true}) {
    std::vector<std::int64_t> finished;
    const auto prepare = [&](std::int64_t piece, std::int64_t) {
      const auto check = [=] {
        if (piece >= 3000) throw Error(fmt::format("piece {}.", piece));
      };
      if (!in_finishing) check();
      return [=, &finished] {
        check();
        finished.push_back(piece);
      };
    };
    EXPECT_TRUE(fails_with("piece 3000.", [&] { for_each_piece_in_order(4000, 1, prepare); }));
    std::vector<std::int64_t> expected(3000);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_TRUE(finished == expected);
  }
}

TEST_F(LargeFiles, EdgesKeepTheirOrderNamesAndWeights) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool weighted = seed % 2 == 1;
    const char* line_end = std::array{"\n", "\r\n", "\r"}[seed % 3];
    const std::string header = fmt::format("from,to{}{}", weighted ? ",weight" : "", line_end);
    std::vector<std::string> ends;
    std::vector<float> weights;
    std::string text = header;
    while (text.size() < 1'200'000) {
      for (const char* separator : {"", ","}) {
        // With the last seeds, most line breaks are inside quotes, and so are pieces' ends.
        const unsigned kind = seed >= 4 ? 0 : 1 + random() % 8;
        ends.push_back(kind == 0   ? fmt::format("{}\n1,2\n3,4\n", random() % 1000)
                       : kind == 1 ? fmt::format("n{}", random() % 5000)
                       : kind == 2 ? std::to_string(random())
                                   : std::to_string(random() % 100000));
        text += separator + (kind <= 1 ? '"' + ends.back() + '"' : ends.back());
      }
      if (weighted) text += fmt::format(",{}", weights.emplace_back(random() % 1000) /= 8);
      text += line_end;
      if (random() % 500 == 0) text += random() % 2 == 0 ? header : line_end;
    }
    io::Input input = input_of("file", text);
    const io::NamedEdges read = io::read_edges(input, {.weighted = weighted});
    std::vector<std::string> found;
    for (std::size_t edge = 0; edge < read.list.sources.size(); ++edge) {
      found.push_back(read.names[read.list.sources[edge]]);
      found.push_back(read.names[read.list.targets[edge]]);
    }
    EXPECT_TRUE(found == ends);
    EXPECT_TRUE(read.list.weights == weights);
    EXPECT_TRUE(std::ranges::is_sorted(read.names, io::name_less));
    EXPECT_TRUE(std::ranges::adjacent_find(read.names) == read.names.end());
  }
}

TEST_F(LargeFiles, TheFirstBadRowIsNamedByItsLine) {
  for (const int bad : {5000, 20000, 47000, 99999}) {
    const auto text = [&](const char* usual, const char* wrong) {
      return rows_of(100000, [&](int row) {
        return std::to_string(row) + (row >= bad && (row - bad) % 9000 == 0 ? wrong : usual);
      });
    };
    const std::string line = fmt::format("line {}: ", bad + 1);
    EXPECT_TRUE(refused(text(" 1234567", ""), line + "the target is missing"));
    EXPECT_TRUE(refused(text(" 123 0.5", " 1 -2"), line + "the weight is -2", {.weighted = true}));
    EXPECT_TRUE(fails_with(line + "the value", [&] { rows_from(text(",1.5,2.5", ",1.5,x")); }));
    EXPECT_TRUE(fails_with(line + "\"" + std::to_string(bad) + "x\" is not one", [&] {
      const io::Names nodes = io::positional_names(100000);
      const std::string labels = text(",1234567", "x,1");
      io::Input input = input_of("file", labels);
      io::to_labels(io::read_labels(input, nodes), nodes);
    }));
  }
}

TEST_F(LargeFiles, TheFirstDecimalMarkHoldsForLaterPieces) {
  const auto text = [](const char* later) {
    return rows_of(80000, [&](int row) {
      return fmt::format("{}\t1\t{}", 100000 + row,
                         row == 40000   ? "0,5"
                         : row == 60000 ? later
                                        : "100");
    });
  };
  EXPECT_TRUE(refused(text("0.5"), "line 60001: the weight \"0.5\" has a '.'", {.weighted = true}));
  const std::string commas = text("1,250");
  io::Input input = input_of("file", commas);
  EXPECT_EQ(io::read_edges(input, {.weighted = true}).list.weights[60000], 1.25);
}

TEST_F(LargeFiles, ShuffledFeaturesAndLabelsReachTheirNodes) {
  constexpr int kNodes = 140000;
  const auto node_on = [](int row) { return static_cast<int>(row * std::int64_t{7919} % kNodes); };
  const io::NamedRows rows = rows_from(rows_of(
      kNodes, [&](int row) { return fmt::format("{},{},-1", 3 * node_on(row), node_on(row)); }));
  const std::string text = rows_of(
      kNodes, [&](int row) { return fmt::format("{},{}", 3 * node_on(row), node_on(row) % 7); });
  io::Input input = input_of("file", text);
  const io::Labels labels = io::to_labels(io::read_labels(input, rows.names), rows.names);
  const auto& values = std::get<HostMatrix<>>(rows.values);
  ASSERT_EQ(values.rows, kNodes);
  ASSERT_EQ(labels.labelled_nodes, kNodes);
  for (int node = 0; node < kNodes; ++node) {
    ASSERT_EQ(rows.names[node], std::to_string(3 * node));
    ASSERT_EQ(values(node, 0), node);
    ASSERT_EQ(labels.of_nodes.indices[node], node % 7);
  }
}

TEST_F(LargeFiles, AnArrayGivesItsEdgesAndItsFirstBadElement) {
  constexpr int kEdges = 1'100'000;
  std::vector<float> values(2 * kEdges);
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = static_cast<float>(at % 1001);
  const std::string bytes = npy_of(kEdges, 2, values);
  io::Input input = input_of("file", bytes);
  const EdgeList list = io::read_edges(input).list;
  ASSERT_EQ(std::ssize(list.sources), kEdges);
  for (int edge = 0; edge < kEdges; edge += 97) {
    ASSERT_EQ(list.sources[edge], 2 * edge % 1001);
    ASSERT_EQ(list.targets[edge], (2 * edge + 1) % 1001);
  }
  values[393215] = values[393216] = values.back() = NAN;
  EXPECT_TRUE(fails_with("element 393215 is", [&] { rows_from(npy_of(2, kEdges, values)); }));
}

TEST_F(LargeFiles, VectorsAreTheSameInAnyBlocks) {
  std::mt19937 random(1);
  auto wide = HostMatrix<>::zeros(5000, 33);
  for (float& value : wide.values) {
    value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!std::isfinite(value)) value = 0;
  }
  const MatrixView<const float> strided = wide.view().col_block(1, 32);
  HostMatrix<> packed{strided.rows, strided.cols};
  for (std::int64_t row = 0; row < strided.rows; ++row) {
    packed.values.insert(packed.values.end(), strided.row(row), strided.row(row) + strided.cols);
  }
  const auto in_blocks = [&](const auto& take) {
    std::int64_t first = 0;
    for (const std::int64_t count : {1, 0, 3000, 7, 1992}) {
      take(strided.row_block(first, count));
      first += count;
    }
  };
  const io::Names names = io::positional_names(packed.rows);
  const ScratchFolder folder;
  for (const std::string file :
       {"z.emb", "z.emb.gz", "z.bin", "z.npy", "z.npy.gz", "z.npz", "z.npz.gz", "z.csv", "z.tsv"}) {
    SCOPED_TRACE(file);
    const auto written = [&](const auto& vectors) {
      io::EmbeddingFile(folder / file, io::embedding_format_of(file)).write(names, vectors);
      const io::NamedRows read = io::read_rows(folder / file);
      EXPECT_TRUE(read.names == names && io::to_dense(read.values).values == packed.values);
      return io::Input::open(folder / file).read_string();
    };
    EXPECT_TRUE(written(packed) == written(io::RowSource{packed.rows, packed.cols, in_blocks}));
  }
}

TEST_F(LargeFiles, AWriteThatFailsMidwayIsAnError) {
  const auto vectors = HostMatrix<>::zeros(20000, 32);
  const io::Names names = io::positional_names(vectors.rows + 1);
  for (const auto format : {io::EmbeddingFormat::Word2vec, io::EmbeddingFormat::Npz}) {
    EXPECT_TRUE(fails_with("No space left",
                           [&] { io::EmbeddingFile("/dev/full", format).write(names, vectors); }));
  }
  const ScratchFolder folder;
  const auto write_as = [&](std::int64_t rows, io::EmbeddingFormat format) {
    io::EmbeddingFile(folder / "z", format)
        .write(names,
               io::RowSource{rows, vectors.cols, [&](const auto& take) { take(vectors.view()); }});
  };
  for (const auto format : {io::EmbeddingFormat::Word2vec, io::EmbeddingFormat::Npz}) {
    EXPECT_TRUE(fails_with("only 20000 of the 20001", [&] { write_as(20001, format); }));
    EXPECT_TRUE(fails_with("does not fit", [&] { write_as(19999, format); }));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST_F(LargeFiles, AnOutputOfManyStretchesIsWhole) {
  std::string bytes(17 << 20, 0);
  for (std::size_t at = 0; at < bytes.size(); at += 4001) bytes[at] = static_cast<char>(at);
  const ScratchFolder folder;
  io::Output out(folder / "z");
  out.write(std::string_view(bytes).substr(0, 5));
  out.write(std::string_view(bytes).substr(5));
  out.commit();
  EXPECT_TRUE(io::Input::open(folder / "z").read_string() == bytes);
}

}  // namespace
}  // namespace hopvec::test
