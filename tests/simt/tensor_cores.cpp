// mma and ldmatrix, with the layouts that kernels/cuda/intrinsics.cuh describes.
#include <bit>
#include <cstring>

#include "tests/simt/checker.hpp"
#include "tests/simt/memory.hpp"
#include "tests/simt/report.hpp"
#include "tests/simt/scheduler.hpp"
#include "tests/simt/tf32.hpp"

namespace hopvec::simt {
namespace {

struct Fragments {
  float* c;
  const std::uint32_t* a;
  const std::uint32_t* b;
};

/// A word holds one tf32 value, or two of bf16.
template <int kPerWord>
float value_in(std::uint32_t word, int place) {
  if constexpr (kPerWord == 1) return truncate_to_tf32(word);
  return std::bit_cast<float>(word >> 16 * place << 16);
}

template <int kPerWord>
void multiply_fragments(const Slots& slots, unsigned lanes) {
  if (lanes != ~0U) fail("mma needs all 32 lanes, but some have exited");
  constexpr int kDepth = 8 * kPerWord;
  float a[16][kDepth];
  float b[kDepth][8];
  float c[16][8];
  for (int lane = 0; lane < warpSize; ++lane) {
    const auto& held = *static_cast<Fragments*>(slots[lane]);
    const int g = lane / 4;
    const int t = lane % 4;
    for (int place = 0; place < kPerWord; ++place) {
      const auto k = [&](int half) { return (t + 4 * half) * kPerWord + place; };
      for (int i = 0; i < 4; ++i) a[g + i % 2 * 8][k(i / 2)] = value_in<kPerWord>(held.a[i], place);
      for (int i = 0; i < 2; ++i) b[k(i)][g] = value_in<kPerWord>(held.b[i], place);
    }
    for (int i = 0; i < 4; ++i) c[g + i / 2 * 8][2 * t + i % 2] = held.c[i];
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < kDepth; ++k) {
      for (int column = 0; column < 8; ++column) c[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < warpSize; ++lane) {
    float* held = static_cast<Fragments*>(slots[lane])->c;
    for (int i = 0; i < 4; ++i) held[i] = c[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  }
}

struct MatrixRow {
  std::uint32_t* words;
  std::uint16_t values[8];
};

template <bool kTransposed>
void deal_matrices(const Slots& slots, unsigned lanes) {
  if (lanes != ~0U) fail("ldmatrix needs all 32 lanes, but some have exited");
  const auto at = [&](int matrix, int g, int k) -> std::uint32_t {
    const auto& row = *static_cast<MatrixRow*>(slots[8 * matrix + (kTransposed ? k : g)]);
    return row.values[kTransposed ? g : k];
  };
  for (int lane = 0; lane < warpSize; ++lane) {
    for (int i = 0; i < 4; ++i) {
      static_cast<MatrixRow*>(slots[lane])->words[i] =
          at(i, lane / 4, lane % 4 * 2) | at(i, lane / 4, lane % 4 * 2 + 1) << 16;
    }
  }
}

}  // namespace

void mma_tf32(float* c, const std::uint32_t* a, const std::uint32_t* b) {
  const EmulatorCall call;
  Fragments fragments{c, a, b};
  meet_lanes(~0U, multiply_fragments<1>, &fragments);
}

void mma_bf16(float* c, const std::uint32_t* a, std::uint32_t b0, std::uint32_t b1) {
  const EmulatorCall call;
  const std::uint32_t b[]{b0, b1};
  Fragments fragments{c, a, b};
  meet_lanes(~0U, multiply_fragments<2>, &fragments);
}

void load_matrices(std::uint32_t* words, const void* row, bool transposed) {
  const EmulatorCall call;
  MatrixRow own{words, {}};
  if (!contains(block_memory(), row, sizeof own.values)) {
    fail("ldmatrix is out of bounds: it must read shared memory");
  }
  if (reinterpret_cast<std::uintptr_t>(row) % sizeof own.values != 0) {
    fail("misaligned address for a row of ldmatrix");
  }
  checker::access(row, sizeof own.values, Access::Read, __builtin_return_address(0));
  std::memcpy(own.values, row, sizeof own.values);
  meet_lanes(~0U, transposed ? deal_matrices<true> : deal_matrices<false>, &own);
}

}  // namespace hopvec::simt
