// How embeddings leave a training.
#include "host/training/final_table.hpp"

#include <cmath>

#include "host/training/skipgram/skipgram.hpp"
#include "host/training/training.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {
namespace {

using FinalTables = BackendTest;

std::vector<float> read_all(const FinalTable& table) {
  std::vector<float> values;
  table.read([&](MatrixView<const float> block) {
    values.insert(values.end(), block.data, block.row(block.rows));
  });
  return values;
}

// A GPU blends in the memory of the walks, which here hold 9 numbers for each node.
TEST_F(FinalTables, TheBlendTakesNoMemoryAndLeavesBothTablesAlone) {
  const Dataset data = communities({.nodes = 30});
  for (const int dimensions : {8, 9, 10, 31}) {
    const Method method = small_deepwalk(dimensions, {9, 1, 2});
    const auto training = make_skipgram_training(lone_setup(tested, method, data));
    training->step(0);
    const auto table = [&](const char* name) {
      const Span<char> bytes = training->state().at(name).bytes;
      return to_host(tested, Span<float>{reinterpret_cast<float*>(bytes.data),
                                         30 * std::int64_t{dimensions}, bytes.device});
    };
    const std::vector<float> embeddings = table("embeddings");
    const std::vector<float> contexts = table("contexts");
    std::vector<float> expected = embeddings;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] += kContextShare * (contexts[i] - embeddings[i]);
    }

    const std::size_t allocations = tested.memory().allocations;
    const HostMatrix<> blend = training->embeddings();
    EXPECT_TRUE(near(blend.values, expected, 1e-7));
    EXPECT_EQ(table("embeddings"), embeddings);
    EXPECT_EQ(table("contexts"), contexts);
    EXPECT_EQ(read_all({tested, std::move(*training->last_table())}), blend.values);
    EXPECT_EQ(tested.memory().allocations, allocations);
  }
}

TEST_F(FinalTables, OutliveTheTrainerAndThenFreeTheDevice) {
  const Dataset data = communities({.nodes = 30});
  for (Method method : {small_deepwalk(8, {9, 1, 2}), factorization()}) {
    method.epochs = 1;
    std::get<LookupEncoder>(method.encoder).dimensions = 8;
    std::get<LookupEncoder>(method.encoder).normalize = true;
    Trainer trainer(tested, method, data);
    trainer.fit();
    const HostMatrix<> expected = trainer.embeddings();
    FinalTable table = TrainerAccess::finish(std::move(trainer));
    EXPECT_EQ(read_all(table), expected.values);
    const std::size_t held = tested.memory().bytes;
    EXPECT_EQ(std::move(table).whole().values, expected.values);
    EXPECT_EQ(held - tested.memory().bytes, sizeof(float) * 30 * 8);
  }
}

TEST_F(FinalTables, AreNormalisedInBlocks) {
  for (const int rows : {8191, 8192, 8193}) {
    HostMatrix<> values = random_matrix(rows, 3, 1);
    const FinalTable table(tested, Matrix<>(tested, values.view()), true);
    for (int row = 0; row < rows; ++row) {
      float* own = &values(row, 0);
      const double scale = 1 / std::hypot(double{own[0]}, double{own[1]}, double{own[2]});
      for (int col = 0; col < 3; ++col) own[col] = static_cast<float>(own[col] * scale);
    }
    const std::vector<float> unit = read_all(table);
    EXPECT_EQ(unit, values.values);
    EXPECT_NEAR(std::hypot(unit.end()[-3], unit.end()[-2], unit.end()[-1]), 1, 1e-6);
  }
}

TEST_F(FinalTables, AreCopiedOnlyFromAGpu) {
  Matrix<> values(tested, random_matrix(5, 3, 1).view());
  const float* home = values.view().data;
  std::vector<const float*> blocks;
  FinalTable(tested, std::move(values)).read([&](MatrixView<const float> block) {
    blocks.push_back(block.data);
  });
  EXPECT_EQ(blocks == std::vector{home}, tested.device().kind == DeviceKind::Cpu);
}

}  // namespace
}  // namespace hopvec::test
