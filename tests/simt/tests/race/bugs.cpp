#include "tests/simt/sectors.hpp"
#include "tests/simt/tests/planted_test.hpp"

namespace hopvec::test {
namespace {

using RaceDeathTest = PlantedTest;

TEST_F(RaceDeathTest, CatchesMissingBarriers) {
  for (planted::Kernel* kernel :
       {planted::omit_the_block_barrier, planted::omit_the_warp_barrier,
        planted::synchronise_the_wrong_lanes, planted::overwrite_before_all_have_read,
        planted::add_before_the_sum_is_zeroed}) {
    expect_caught(kernel, "race in shared memory");
  }
}

TEST_F(RaceDeathTest, CatchesRacesInGlobalMemory) {
  expect_caught(planted::omit_the_atomic, "race in global memory.*another block.*planted.cu:");
  expect_caught(planted::read_another_blocks_result, "race in global memory.*another block");
  expect_caught(planted::read_a_write_as_read_only, "__ldg reads memory that this kernel");
  expect_caught(planted::share_a_byte, "race in global memory.*this block");
  expect_caught(planted::read_plainly_beside_atomics, "race in global memory.*atomic write");
}

TEST_F(RaceDeathTest, CatchesAHostPointerInAKernel) {
  std::vector<float> host(planted::kFloats);
  EXPECT_DEATH(
      (planted::launch(planted::increment, host.data(), false, stream), tested.synchronize()),
      "a kernel touched host memory");
}

class Sectors : public PlantedTest {
 protected:
  template <typename Value>
  simt::Requests loads(int first, int step) {
    const Buffer<Value> in(tested, 1024);
    Buffer<Value> out(tested, 32);
    const simt::SectorCounter read(in.data(), 1024 * sizeof(Value));
    const simt::SectorCounter written(out.data(), 32 * sizeof(Value));
    planted::copy_strided(in.data(), out.data(), first, step, stream);
    tested.synchronize();
    EXPECT_EQ(read.loads.requests, 1);
    EXPECT_EQ(read.stores.requests + written.loads.requests, 0);
    EXPECT_EQ(written.stores.sectors, sizeof(Value));
    return read.loads;
  }
};

TEST_F(Sectors, AreCountedForEachRequestOfAWarp) {
  EXPECT_EQ(loads<float>(0, 1).sectors, 4);
  EXPECT_EQ(loads<float>(1, 1).sectors, 5);
  EXPECT_EQ(loads<float>(0, 0).sectors, 1);
  EXPECT_EQ(loads<float>(0, 8).sectors, 32);
  EXPECT_EQ(loads<float4>(0, 1).overfetch(), 1);
  EXPECT_EQ(loads<float4>(0, 2).overfetch(), 2);
}

}  // namespace
}  // namespace hopvec::test
