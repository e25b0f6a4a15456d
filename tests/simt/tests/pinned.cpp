// When the back end pins memory, and what it keeps in flight.
#include "tests/simt/pinned.hpp"

#include <string>

#include "kernels/cuda/pinned_ring.hpp"
#include "tests/cuda/stream_test.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/errors.hpp"

namespace hopvec::test {
namespace {

using Ring = kernels::cuda::PinnedRing;
using Block = MatrixView<const std::byte>;
constexpr std::int64_t kSlot = Ring::kSlotBytes;

class Pinning : public StreamTest {
 protected:
  void SetUp() override {
    StreamTest::SetUp();
    memory_ = Buffer<std::byte>(tested, Ring::kBreakEvenBytes);
  }

  /// Returns how many copies the device saw.
  std::int64_t send(const void* host, std::int64_t bytes) {
    simt::counts() = {};
    copy(tested, {static_cast<const std::byte*>(host), bytes}, memory_.view().subspan(0, bytes));
    return simt::counts().to_device.copies;
  }
  std::int64_t send(std::int64_t bytes) { return send(std::string(bytes, 0).data(), bytes); }

  void read_rows(std::int64_t bytes, const kernels::TakeRows& take) {
    simt::counts() = {};
    backend_of(tested).read_rows(as_matrix(memory_.view(), bytes / 512, 512), take);
  }

 private:
  Buffer<std::byte> memory_;
};

TEST_F(Pinning, WaitsUntilLargeCopiesHaveMovedEnoughToPayForIt) {
  EXPECT_EQ(send(Ring::kBreakEvenBytes - Ring::kLeastBytes), 1);
  for (int i = 0; i < 3; ++i) send(Ring::kLeastBytes - 1);
  EXPECT_EQ(simt::pinned_bytes(), 0);
  send(Ring::kLeastBytes);
  EXPECT_EQ(simt::pinned_bytes(), Ring::kSlots * kSlot);
  EXPECT_EQ(send(kSlot), 1);
  EXPECT_EQ(send(kSlot + 1), 2);
  EXPECT_EQ(simt::pinned_bytes(), Ring::kSlots * kSlot);
}

TEST_F(Pinning, IsDoneWithoutWhereTheHostRefuses) {
  simt::machine().pins_memory = false;
  EXPECT_EQ(send(Ring::kBreakEvenBytes), 1);
  std::int64_t bytes = 0;
  read_rows(Ring::kLeastBytes, [&](Block block) { bytes += block.rows * block.cols; });
  EXPECT_EQ(bytes, Ring::kLeastBytes);
}

TEST_F(Pinning, EndsWithTheContext) {
  std::vector<char> host(Ring::kBreakEvenBytes);
  {
    Context other = tested_context();
    const Buffer<char> just_short(other, std::span(host).subspan(1));
    EXPECT_EQ(simt::pinned_bytes(), 0);
    const Buffer<char> enough(other, std::span(host).first(Ring::kLeastBytes));
    EXPECT_GT(simt::pinned_bytes(), 0);
  }
  EXPECT_EQ(simt::pinned_bytes(), 0);
}

TEST_F(Pinning, LeavesTheCallersPinnedMemoryToTheDriver) {
  void* host = nullptr;
  ASSERT_EQ(cudaHostAlloc(&host, Ring::kBreakEvenBytes, cudaHostAllocDefault), cudaSuccess);
  EXPECT_EQ(send(host, Ring::kBreakEvenBytes), 1);
  EXPECT_EQ(cudaFreeHost(host), cudaSuccess);
  EXPECT_EQ(simt::pinned_bytes(), 0);
}

TEST_F(Pinning, IsSparedForASmallTableThatIsReadInBlocks) {
  read_rows(Ring::kBreakEvenBytes - 512,
            [](Block block) { EXPECT_LE(block.rows * block.cols, kSlot); });
  EXPECT_EQ(simt::counts().to_host.bytes, Ring::kBreakEvenBytes - 512);
  EXPECT_EQ(simt::pinned_bytes(), 0);
}

TEST_F(Pinning, KeepsTheNextBlocksInFlightWhileOneIsRead) {
  constexpr std::int64_t kBlocks = Ring::kBreakEvenBytes / kSlot;
  std::int64_t taken = 0;
  read_rows(Ring::kBreakEvenBytes, [&](Block) {
    EXPECT_EQ(simt::counts().to_host.copies, ++taken);
    // A copy and an event for each block that has been asked for.
    EXPECT_EQ(simt::counts().launches, 2 * std::min(taken - 1 + Ring::kSlots, kBlocks));
  });
  EXPECT_EQ(taken, kBlocks);
}

TEST_F(Pinning, LeavesNothingInFlightIfTheReaderFails) {
  EXPECT_TRUE(fails_with("the disk is full", [&] {
    read_rows(Ring::kBreakEvenBytes, [](Block) { throw Error("the disk is full"); });
  }));
  EXPECT_EQ(simt::counts().to_host.copies, Ring::kSlots);
}

using PinnedMemory = StreamTest;

TEST_F(PinnedMemory, HoldsACopyOnlyOnceItsOwnEventHasBeenWaitedFor) {
  const Buffer<float> values = upload({1, 2});
  float* host = nullptr;
  ASSERT_EQ(cudaHostAlloc(&host, 2 * sizeof(float), cudaHostAllocDefault), cudaSuccess);
  std::array<cudaEvent_t, 2> events{};
  for (int i = 0; i < 2; ++i) {
    host[i] = 7;
    cudaEventCreateWithFlags(&events[i], cudaEventDisableTiming);
    cudaMemcpyAsync(host + i, values.data() + i, sizeof(float), cudaMemcpyDeviceToHost, stream);
    cudaEventRecord(events[i], stream);
  }
  for (int i = 0; i < 2; ++i) {
    EXPECT_GT(host[i], 1e19F);
    cudaEventSynchronize(events[i]);
    EXPECT_EQ(host[i], i + 1);
    cudaEventDestroy(events[i]);
  }
  cudaFreeHost(host);
}

}  // namespace
}  // namespace hopvec::test
