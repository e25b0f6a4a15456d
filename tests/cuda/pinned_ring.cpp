// Each direction is checked against a plain CUDA copy, as two mistakes could cancel in a round
// trip.
#include "kernels/cuda/pinned_ring.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <string>

#include "tests/cuda/stream_test.hpp"

namespace hopvec::test {
namespace {

using Ring = kernels::cuda::PinnedRing;
constexpr std::int64_t kSlot = Ring::kSlotBytes;
constexpr std::int64_t kLap = Ring::kSlots * kSlot;

/// Its period is a prime, so bytes that land a row or a slot away differ.
std::string noise(std::int64_t size, unsigned seed) {
  std::string bytes(10007, 0);
  std::ranges::generate(bytes, std::minstd_rand(seed));
  while (std::ssize(bytes) < size) bytes.append(bytes, 0, size - bytes.size());
  bytes.resize(size);
  return bytes;
}

struct Shape {
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t host_gap = 0;
  std::int64_t device_gap = 0;
};

class LargeCopies : public StreamTest {
 protected:
  void SetUp() override {
    StreamTest::SetUp();
    if (IsSkipped()) return;
    Buffer<char> enough(tested, Ring::kBreakEvenBytes);
    backend_of(tested).read_rows(bytes_of(as_matrix(enough.view(), 64, enough.size() / 64)),
                                 [](MatrixView<const std::byte>) {});
  }

  static MatrixView<std::byte> bytes_of(MatrixView<char> view) {
    return detail::bytes_of<std::byte>(view);
  }

  void plain_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    ASSERT_EQ(cudaMemcpyAsync(to, from, bytes, kind, stream), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  }

  Buffer<char> plain_upload(const std::string& bytes) {
    Buffer<char> buffer(tested, std::ssize(bytes));
    plain_copy(buffer.data(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    return buffer;
  }

  /// Both ways, between matrices that start at an odd byte and whose gaps must not change.
  void check(const Shape& shape, bool aside = false) {
    SCOPED_TRACE(std::to_string(shape.rows) + " rows of " + std::to_string(shape.cols));
    const auto stride = [&](bool on_host) {
      return shape.cols + (on_host ? shape.host_gap : shape.device_gap);
    };
    for (const bool up : {true, false}) {
      std::string source = noise(shape.rows * stride(up) + 2, 1);
      std::string target = noise(shape.rows * stride(!up) + 2, 2);
      std::string expected = target;
      for (std::int64_t r = 0; r < shape.rows; ++r) {
        std::memcpy(&expected[1 + r * stride(!up)], &source[1 + r * stride(up)], shape.cols);
      }
      Buffer<char> memory = plain_upload(up ? target : source);
      const auto host =
          bytes_of({(up ? source : target).data() + 1, shape.rows, shape.cols, stride(true)});
      const auto device =
          bytes_of({memory.data() + 1, shape.rows, shape.cols, stride(false), tested.device()});
      const auto move = aside ? &kernels::Backend::copy_aside : &kernels::Backend::copy;
      (backend_of(tested).*move)(up ? host : device, up ? device : host);
      if (up) plain_copy(target.data(), memory.data(), target.size(), cudaMemcpyDeviceToHost);
      EXPECT_TRUE(target == expected) << (up ? "to the device" : "to the host");
    }
  }

  std::string read_rows(MatrixView<char> from) {
    std::string read;
    backend_of(tested).read_rows(bytes_of(from), [&](MatrixView<const std::byte> block) {
      EXPECT_EQ(block.cols, from.cols);
      EXPECT_EQ(block.stride, from.cols);
      read.append(reinterpret_cast<const char*>(block.data), block.rows * block.cols);
    });
    return read;
  }
};

TEST_F(LargeCopies, AreRightAroundEachSizeThatChangesTheirCourse) {
  for (const std::int64_t bytes : {Ring::kLeastBytes, kSlot, kLap}) {
    for (const int offset : {-1, 0, 1}) check({1, bytes + offset});
  }
  check({1, 2 * kLap + 5}, true);
}

TEST_F(LargeCopies, KeepTheGapsBetweenRows) {
  for (const int offset : {-1, 0, 1}) {
    check({kSlot / 1000 + offset, 1000, 3, 8});
    check({2, kSlot + offset, 3, 8});
  }
  check({kLap / 1000 + 9, 1000, 3, 0});
  check({kLap / 1000 + 9, 1000, 0, 8}, true);
  check({Ring::kLeastBytes / 12 + 1, 12, 4, 0});
}

TEST_F(LargeCopies, FollowTheQueuedWork) {
  const std::string bytes = noise(kLap + kSlot, 1);
  Buffer<char> memory = plain_upload(bytes);
  std::string host = bytes;
  const Span<char> on_host{host.data(), std::ssize(host)};
  zero(tested, memory.view());
  copy(tested, memory.view(), on_host);
  EXPECT_TRUE(host == std::string(host.size(), 0));

  host = bytes;
  zero(tested, memory.view());
  copy(tested, on_host, memory.view());
  EXPECT_TRUE(read_rows(as_matrix(memory.view(), memory.size() / 512, 512)) == bytes);
}

TEST_F(LargeCopies, RowsAreReadWholeAndInOrder) {
  const std::string bytes = noise(kLap + kSlot, 1);
  Buffer<char> memory = plain_upload(bytes);
  for (const int offset : {-1, 0, 1}) {
    for (const Shape shape : {Shape{Ring::kLeastBytes + offset, 1}, Shape{2, kSlot + offset},
                              Shape{kSlot / 1000 * Ring::kSlots + offset, 1000}}) {
      EXPECT_TRUE(read_rows(as_matrix(memory.view(), shape.rows, shape.cols)) ==
                  std::string_view(bytes).substr(0, shape.rows * shape.cols))
          << shape.rows << " rows of " << shape.cols;
    }
  }
}

}  // namespace
}  // namespace hopvec::test
