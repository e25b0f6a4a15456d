// On a GPU these test the wrappers; under emulation, that the emulator gives the same answers.
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>

#include "tests/cuda/probes.hpp"
#include "tests/cuda/stream_test.hpp"

namespace hopvec::test {
namespace {

using Intrinsics = StreamTest;

std::vector<float> counting(int count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_F(Intrinsics, MmaHasTheDocumentedFragmentLayout) {
  const std::vector<float> a = counting(16 * 8, -40);
  const std::vector<float> b = counting(8 * 8, 3);
  std::vector<float> expected = counting(16 * 8, 1000);
  Buffer<float> out = upload(expected);
  for (int i = 0; i < 16 * 8; ++i) {
    for (int k = 0; k < 8; ++k) expected[i] += a[i / 8 * 8 + k] * b[k * 8 + i % 8];
  }
  multiply_tile(upload(a).data(), upload(b).data(), out.data(), stream);
  EXPECT_EQ(to_host(tested, out.view()), expected);
}

TEST_F(Intrinsics, LdmatrixHasTheDocumentedLayout) {
  std::vector<std::uint16_t> values(4 * 8 * 8);
  std::iota(values.begin(), values.end(), 0);
  for (const bool transposed : {false, true}) {
    Buffer<std::uint32_t> out(tested, 32 * 4);
    load_four_matrices(upload(values).data(), out.data(), transposed, stream);
    std::vector<std::uint32_t> expected;
    for (std::uint32_t lane = 0; lane < 32; ++lane) {
      const std::uint32_t first = transposed ? lane % 4 * 16 + lane / 4 : 2 * lane;
      for (std::uint32_t low = first; low < 256; low += 64) {
        expected.push_back(low | (low + (transposed ? 8 : 1)) << 16);
      }
    }
    EXPECT_EQ(to_host(tested, out.view()), expected);
  }
}

TEST_F(Intrinsics, Bf16FragmentsChainIntoSkipGramsThreeProducts) {
  // Small whole numbers keep every product exact in bf16.
  std::minstd_rand random(1);
  std::vector<float> a(256);
  std::vector<float> b(256);
  for (std::vector<float>* values : {&a, &b}) {
    for (float& value : *values) value = static_cast<float>(random() % 7) - 3;
  }
  std::vector<float> expected(3 * 256);
  for (int product = 0; product < 3; ++product) {
    for (int i = 0; i < 256 * 16; ++i) {
      const auto [row, column, k] = std::tuple(i / 256, i / 16 % 16, i % 16);
      const float terms[] = {a[row * 16 + k] * b[column * 16 + k],
                             expected[row * 16 + k] * b[k * 16 + column],
                             a[k * 16 + row] * b[k * 16 + column]};
      expected[256 * product + i / 16] += terms[product];
    }
  }
  // These round to the whole number: a tie goes to the even neighbour.
  for (float& value : a) value = value == 2 ? 2 + 0x1p-7F : value == 1 ? 1 - 0x1p-9F : value;
  Buffer<float> out(tested, 3 * 256);
  multiply_in_bf16(upload(a).data(), upload(b).data(), out.data(), stream);
  EXPECT_EQ(to_host(tested, out.view()), expected);
}

TEST_F(Intrinsics, Tf32RoundsTiesAwayFromZero) {
  Buffer<float> values =
      upload({1 + 0x1p-11F, -1 - 0x1p-11F, 1 + 0x1.Fp-12F, 2 - 0x1p-12F, INFINITY});
  round_to_tf32(values.data(), 5, stream);
  EXPECT_EQ(to_host(tested, values.view()),
            (std::vector<float>{1 + 0x1p-10F, -1 - 0x1p-10F, 1, 2, INFINITY}));
}

TEST_F(Intrinsics, AsynchronousCopiesLandInSharedMemoryOfAnySize) {
  constexpr int kGroups = 128;
  const Buffer<float> in = upload(counting(4 * kGroups, 0));
  std::vector<float> expected(4 * kGroups);
  for (int i = 0; i < 4 * kGroups; ++i) expected[i ^ (4 * kGroups - 4)] = static_cast<float>(i);
  for (const std::size_t shared_bytes : {16 * kGroups, 96 << 10, 64 << 10, 48 << 10}) {
    Buffer<float> out = upload(std::vector<float>(4 * kGroups));
    reverse_through_shared(in.data(), out.data(), kGroups, shared_bytes, stream);
    EXPECT_EQ(to_host(tested, out.view()), expected) << shared_bytes;
  }
}

TEST_F(Intrinsics, VectorAtomicsAddAndRacyLoadsRead) {
  Buffer<float> sums = upload({0, 0, 0, 1});
  Buffer<float> out(tested, 5);
  add_and_load(sums.data(), upload(counting(5, 7)).data(), out.data(), stream);
  EXPECT_EQ(to_host(tested, sums.view()), (std::vector<float>{192, 384, 576, 769}));
  EXPECT_EQ(to_host(tested, out.view()), counting(5, 7));
}

TEST_F(Intrinsics, CacheHintsChangeNoValue) {
  Buffer<float> out(tested, 8);
  copy_with_cache_hints(upload(counting(8, 3)).data(), out.data(), stream);
  EXPECT_EQ(to_host(tested, out.view()), counting(8, 3));
}

TEST_F(Intrinsics, LanesExchangeWithinTheirGroups) {
  Buffer<int> out(tested, 64 * kWarpResults);
  exchange_in_warps(out.data(), stream);
  const std::vector<int> all = to_host(tested, out.view());
  for (int thread = 0; thread < 64; ++thread) {
    SCOPED_TRACE(thread);
    const int* results = &all[thread * kWarpResults];
    const int first = thread / 8 * 8;
    EXPECT_EQ(results[kIndexed], first + 3);
    EXPECT_EQ(results[kUp], thread % 8 >= 3 ? thread - 3 : thread);
    EXPECT_EQ(results[kDown], thread % 8 < 5 ? thread + 3 : thread);
    // A lane may read from an earlier group, but not from a later one.
    EXPECT_EQ(results[kXor], thread % 16 >= 8 ? thread ^ 9 : thread);
    EXPECT_EQ(results[kBallot], 0x11111111);
    EXPECT_EQ(results[kMatch], static_cast<int>(3U << (thread & 30)));
    EXPECT_EQ(results[kSum], 8 * first + 28);
    EXPECT_EQ(results[kMaximum], -(thread / 32 * 32));
    EXPECT_EQ(results[kHalf], thread / 16 * 16);
    EXPECT_EQ(results[kCount], 22);
  }
}

}  // namespace
}  // namespace hopvec::test
