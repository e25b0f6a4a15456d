#include "hopvec/trainer.hpp"
#include "kernels/cuda/plugin.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/partitions.hpp"

namespace hopvec::test {
namespace {

TEST(MemoryCap, TablesTrainInWhatIsFreeOfADeviceThatCannotHoldThem) {
  constexpr std::size_t kQuarterOfTable = 200 * 128 * sizeof(float) / 4;
  const Dataset data = communities({.nodes = 200});
  const Method method = small_deepwalk(128, {4, 1, 1});
  simt::machine().memory_bytes = kQuarterOfTable + 1000;
  Context unlimited = tested_context();
  EXPECT_THROW(Trainer(unlimited, method, data), OutOfMemory);

  const Buffer<char> taken(unlimited, 1000);
  const std::size_t free_bytes = hopvec_free_cuda_memory(unlimited.device().index);
  EXPECT_EQ(free_bytes, kQuarterOfTable);
  Context limited = tested_context({.memory_limit = free_bytes});
  Trainer trainer(limited, method, data);
  const HostMatrix<> first = trainer.embeddings();
  trainer.fit([](const Progress&) { return false; });
  EXPECT_NE(trainer.embeddings().values, first.values);
}

TEST(MemoryCap, DISABLED_SlowAQuarterOfTheTableFindsCommunitiesAsWell) {
  const Dataset data = communities({.nodes = 120});
  const auto agreement = [&](std::size_t limit) {
    simt::machine().memory_bytes = limit;
    Context context = tested_context({.memory_limit = limit});
    Trainer trainer(context, small_deepwalk(128, {20, 5, 3}), data);
    trainer.fit();
    return neighbor_agreement(trainer.embeddings(), data.labels);
  };
  const double whole = agreement(simt::machine().memory_bytes);
  EXPECT_GE(whole, 0.9);
  EXPECT_GE(agreement(120 * 128 * sizeof(float) / 4), whole - 0.01);
}

}  // namespace
}  // namespace hopvec::test
