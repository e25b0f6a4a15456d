// The library's own counts miss the heap, so this program counts its calls of operator new.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <vector>

#include "hopvec/trainer.hpp"
#include "tests/support/datasets.hpp"

namespace {

std::atomic<std::int64_t> heap_allocations = 0;

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++heap_allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace hopvec::test {
namespace {

TEST(SampledSteps, AllocateNothingOnTheHeapWithinAnEpoch) {
  constexpr int kEpochs = 3;
  for (const Aggregator aggregator : {Aggregator::Mean, Aggregator::Max}) {
    Method method = sage();
    std::get<AggregationEncoder>(method.encoder).aggregator = aggregator;
    method.sampling = {.fanout = {3, 3}, .batch_size = 4};
    method.epochs = kEpochs;
    Context context;
    Trainer trainer(context, method, communities());
    std::vector<std::int64_t> counts;
    counts.reserve(1000);
    trainer.fit([&](const Progress& /*progress*/) {
      counts.push_back(heap_allocations);
      return true;
    });
    // From the last epoch's first step to the one before its last.
    const std::size_t steps = counts.size() / kEpochs;
    ASSERT_GE(steps, 4);
    EXPECT_GT(counts.front(), 0);
    EXPECT_EQ(counts[counts.size() - 2], counts[counts.size() - steps]);
  }
}

}  // namespace
}  // namespace hopvec::test
