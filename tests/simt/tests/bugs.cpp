// Bugs that the emulator catches with either checker.
#include <set>

#include "tests/simt/scheduler.hpp"
#include "tests/simt/tests/planted_test.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

using EmulatorDeathTest = PlantedTest;
using Emulator = PlantedTest;

TEST_F(EmulatorDeathTest, CatchesDivergence) {
  expect_caught(planted::shuffle_from_an_exited_lane, "reads a lane that has exited");
  expect_caught(planted::shuffle_in_a_branch, "divergent warp");
  expect_caught(planted::omit_a_lane_from_its_mask, "missing from the mask");
  expect_caught(planted::exit_before_a_barrier, "divergent barrier: some threads");
  expect_caught(planted::meet_at_two_barriers, "divergent barrier: other threads");
}

TEST_F(EmulatorDeathTest, CatchesAddressesThatAnInstructionCannotTake) {
  expect_caught(planted::stream_to_shared_memory, "instruction for global memory");
  expect_caught(planted::misalign_a_copy, "misaligned address");
}

TEST_F(EmulatorDeathTest, CatchesPointersOnTheWrongSide) {
  Buffer<float> device = zeros();
  std::vector<float> host(1);
  const Span<float> host_as_device{host.data(), 1, tested.device()};
  EXPECT_DEATH(static_cast<void>(*static_cast<volatile float*>(device.data())),
               "host code touched device memory");
  EXPECT_DEATH(to_host(tested, Span<float>{device.data(), 1}), "device pointer was given as host");
  EXPECT_DEATH(to_host(tested, host_as_device), "host pointer was given as device");
  EXPECT_DEATH(to_host(tested, device.view().subspan(1, device.size())), "out of bounds");
}

TEST_F(EmulatorDeathTest, CatchesTheWrongStreamOrDevice) {
  Buffer<float> data = zeros();
  const auto run = [&](float* memory, cudaStream_t on) {
    planted::launch(planted::increment, memory, false, on);
    tested.synchronize();
  };
  EXPECT_DEATH(run(data.data(), nullptr), "legacy stream");
  EXPECT_DEATH((cudaSetDevice(1), run(data.data(), stream)), "device is not the current one");

  Context second = tested_context({.device = {DeviceKind::Cuda, 1}});
  Buffer<float> elsewhere(second, planted::kFloats);
  EXPECT_DEATH(run(elsewhere.data(), stream), "another device's memory");
  EXPECT_DEATH((cudaMemsetAsync(elsewhere.data(), 0, 4, stream), tested.synchronize()),
               "on another device");
}

TEST_F(Emulator, PoisonsMemoryThatIsFreshOrStillBeingCopiedTo) {
  EXPECT_GT(to_host(tested, Buffer<float>(tested, 1).view())[0], 1e18F);
  for (planted::Kernel* kernel : {planted::read_fresh_shared_memory, planted::omit_the_copy_wait,
                                  planted::wait_for_too_few_copies}) {
    EXPECT_FALSE(is_poisoned(kernel, false));
    EXPECT_TRUE(is_poisoned(kernel, true));
  }
}

TEST_F(Emulator, RefusesLaunchesThatAGpuWould) {
  Buffer<float> data = zeros();
  for (const planted::Shape shape :
       {planted::Shape{.threads = 1025}, {.threads = 0}, {.blocks_y = 1 << 16}}) {
    EXPECT_TRUE(fails_with("invalid configuration", [&] {
      planted::launch(planted::increment, data.data(), false, stream, shape);
    }));
  }
  EXPECT_TRUE(fails_with("launch a kernel: invalid argument", [&] {
    planted::launch(planted::increment, data.data(), false, stream, {.shared_bytes = 1 << 20});
  }));
  EXPECT_EQ(
      planted::launch_without_opt_in(planted::share_a_byte, data.data(), (48 << 10) + 1, stream),
      cudaErrorInvalidValue);
  EXPECT_EQ(planted::launch_without_opt_in(planted::increment, data.data(), 48 << 10, stream),
            cudaSuccess);
  EXPECT_EQ(to_host(tested, data.view()), std::vector<float>(planted::kFloats, 1));
}

TEST_F(Emulator, OrdersBlocksWarpsAndLanesByItsSeed) {
  const auto places = [&](std::uint32_t seed) {
    Buffer<float> data = zeros(1 + planted::kFloats);
    simt::seed_order(seed);
    planted::launch(planted::record_the_order, data.data(), false, stream);
    return to_host(tested, data.view().subspan(1, planted::kFloats));
  };
  EXPECT_EQ(places(5), places(5));
  for (const int rival : {1, 32, planted::kThreads}) {
    std::set<bool> outcomes;
    for (std::uint32_t seed = 1; seed <= 20; ++seed) {
      const std::vector<float> place = places(seed);
      outcomes.insert(place[0] < place[rival]);
    }
    EXPECT_EQ(outcomes.size(), 2U) << "thread 0 is always on one side of thread " << rival;
  }
}

TEST_F(Emulator, RunsWorkOnlyOnceItsStreamIsWaitedFor) {
  Buffer<float> data = zeros();
  Context other = tested_context({.device = tested.device()});
  planted::launch(planted::increment, data.data(), false, stream);
  EXPECT_EQ(to_host(other, data.view())[0], 0);
  EXPECT_EQ(to_host(tested, data.view())[0], 1);
}

}  // namespace
}  // namespace hopvec::test
